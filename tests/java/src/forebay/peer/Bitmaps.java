package forebay.peer;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.HexFormat;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.utils.RoaringBitmap32;
import org.apache.paimon.utils.RoaringBitmap64;

/** The values of rbm32 and rbm64 columns. */
final class Bitmaps {
    private Bitmaps() {}

    /** The bitmap of "values" in hex or, if "stored" is given, whether that holds the same values. */
    static Object of(JsonNode request) throws IOException {
        byte[] stored = HexFormat.of().parseHex(request.path("stored").asText());
        if (request.get("function").asText().equals("rbm32")) {
            RoaringBitmap32 made = new RoaringBitmap32();
            request.get("values").forEach(value -> made.add((int) value.asLong()));
            if (stored.length == 0) {
                return HexFormat.of().formatHex(made.serialize());
            }
            RoaringBitmap32 read = new RoaringBitmap32();
            read.deserialize(new DataInputStream(new ByteArrayInputStream(stored)));
            return read.equals(made);
        }
        RoaringBitmap64 made = new RoaringBitmap64();
        request.get("values").forEach(value -> made.add(value.asLong()));
        if (stored.length == 0) {
            return HexFormat.of().formatHex(made.serialize());
        }
        RoaringBitmap64 read = new RoaringBitmap64();
        read.deserialize(stored);
        return read.equals(made);
    }
}
