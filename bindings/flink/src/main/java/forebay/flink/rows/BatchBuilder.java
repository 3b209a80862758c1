package forebay.flink.rows;

import forebay.Batch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Gathers Flink's rows into an Arrow batch, and lends it to calls that only borrow it. */
public final class BatchBuilder implements AutoCloseable {
    private final Batch batch = new Batch();
    private final long release = Batch.noRelease();
    private final ColumnBuilder root;
    private final ColumnBuilder kinds;
    private final int width;
    private long bytes;

    /** The schema also declares each column's type and description, so that it can create a table. */
    public BatchBuilder(RowType type, boolean withKinds) {
        List<RowType.RowField> fields = new ArrayList<>(type.getFields());
        width = fields.size();
        if (withKinds) {
            fields.add(Layout.ROW_KIND);
        }
        root = new ColumnBuilder("", new RowType(fields));
        kinds = withKinds ? root.children[width] : null;
        for (int index = 0; index < width; index++) {
            Map<String, String> metadata = new HashMap<>();
            metadata.put("paimon.type", fields.get(index).getType().asSerializableString());
            fields.get(index).getDescription().ifPresent(comment -> metadata.put("paimon.comment", comment));
            root.children[index].exportSchema(metadata, true);
        }
        copy(root.exportSchema(Map.of(), true), batch.schemaAddress(), Layout.SCHEMA_SIZE);
    }

    private static void copy(MemorySegment struct, long address, int size) {
        struct.get(0, Batch.memory(address, size), size);
    }

    public void add(RowData row) {
        bytes += 8L * width + root.appendRow(row, width);
        if (kinds != null) {
            kinds.appendByte(row.getRowKind().toByteValue());
        }
    }

    public int rows() {
        return root.rows;
    }

    /** Roughly. */
    public long bytes() {
        return bytes;
    }

    /** The rows so far, until the builder is next changed. The builder owns the result. */
    public Batch lend() {
        copy(root.exportArray(release), batch.arrayAddress(), Layout.ARRAY_SIZE);
        return batch;
    }

    public void clear() {
        root.clear();
        bytes = 0;
    }

    @Override
    public void close() {
        batch.close();
        root.free();
    }
}
