package forebay.flink.rows;

import forebay.Batch;
import forebay.BatchStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.data.columnar.vector.VectorizedColumnBatch;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** A batch as Flink's rows, which are views of its columns. */
public final class Rows {
    private static final RowKind[] KINDS = RowKind.values();

    private final int count;
    private final VectorizedColumnBatch columns;
    private final Column kinds;

    private Rows(Batch batch, RowType type, boolean withKinds) {
        List<RowType.RowField> fields = new ArrayList<>(type.getFields());
        if (withKinds) {
            fields.add(Layout.ROW_KIND);
        }
        Column root = new Column("", new RowType(fields), batch.arrayAddress(), batch.schemaAddress());
        count = root.rows;
        columns = new VectorizedColumnBatch(Arrays.copyOf(root.children, type.getFieldCount()));
        kinds = withKinds ? root.children[type.getFieldCount()] : null;
    }

    /** The stream's next batch, whose first columns are the type's. Null at the end. */
    public static Rows next(BatchStream stream, RowType type, boolean withKinds) {
        try (Batch batch = stream.next()) {
            return batch == null ? null : new Rows(batch, type, withKinds);
        }
    }

    /** Gives all rows of the stream, and closes it. */
    public static void drain(BatchStream stream, RowType type, Consumer<RowData> consumer) {
        try (stream) {
            for (Rows rows; (rows = next(stream, type, false)) != null; ) {
                for (int row = 0; row < rows.count; row++) {
                    consumer.accept(rows.get(row));
                }
            }
        }
    }

    public int count() {
        return count;
    }

    public RowData get(int index) {
        RowData row = new ColumnarRowData(columns, index);
        if (kinds != null) {
            row.setRowKind(KINDS[kinds.getByte(index)]);
        }
        return row;
    }
}
