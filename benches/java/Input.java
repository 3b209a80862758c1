import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.RowType;

/**
 * Rows in memory, already routed to their writers.
 *
 * <p>The file is tab-separated. Each share starts with a line of its checkpoint, writer, bucket and row count, and its
 * rows follow. An empty field is NULL, a timestamp is in milliseconds, and commas part the members of an ARRAY or a ROW.
 */
record Input(List<List<Input.Share>> checkpoints) {
    static final int NO_BUCKET = -1;

    record Share(int writer, int bucket, InternalRow[] rows) {}

    static Input load(Path path, RowType type) throws IOException {
        InternalRowSerializer serializer = new InternalRowSerializer(type);
        List<List<Share>> checkpoints = new ArrayList<>();
        try (BufferedReader lines = Files.newBufferedReader(path)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                String[] header = line.split("\t");
                if (Integer.parseInt(header[0]) == checkpoints.size()) {
                    checkpoints.add(new ArrayList<>());
                }
                InternalRow[] rows = new InternalRow[Integer.parseInt(header[3])];
                for (int i = 0; i < rows.length; i++) {
                    rows[i] = serializer.toBinaryRow(parseRow(lines.readLine().split("\t", -1), type)).copy();
                }
                Share share = new Share(Integer.parseInt(header[1]), Integer.parseInt(header[2]), rows);
                checkpoints.get(checkpoints.size() - 1).add(share);
            }
        }
        return new Input(checkpoints);
    }

    private static GenericRow parseRow(String[] fields, RowType type) {
        GenericRow row = new GenericRow(fields.length);
        for (int i = 0; i < fields.length; i++) {
            row.setField(i, fields[i].isEmpty() ? null : parseValue(fields[i], type.getTypeAt(i)));
        }
        return row;
    }

    private static Object parseValue(String text, DataType type) {
        return switch (type.getTypeRoot()) {
            case INTEGER -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            case DOUBLE -> Double.valueOf(text);
            case VARCHAR -> BinaryString.fromString(text);
            case TIMESTAMP_WITHOUT_TIME_ZONE -> Timestamp.fromEpochMillis(Long.parseLong(text));
            case ARRAY -> new GenericArray(Arrays.stream(text.split(",")).mapToLong(Long::parseLong).toArray());
            case ROW -> parseRow(text.split(","), (RowType) type);
            default -> throw new IllegalArgumentException("no parser for " + type);
        };
    }
}
