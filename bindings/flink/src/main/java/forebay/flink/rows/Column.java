package forebay.flink.rows;

import forebay.Batch;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.columnar.ColumnarArrayData;
import org.apache.flink.table.data.columnar.ColumnarMapData;
import org.apache.flink.table.data.columnar.ColumnarRowData;
import org.apache.flink.table.data.columnar.vector.ArrayColumnVector;
import org.apache.flink.table.data.columnar.vector.BooleanColumnVector;
import org.apache.flink.table.data.columnar.vector.ByteColumnVector;
import org.apache.flink.table.data.columnar.vector.BytesColumnVector;
import org.apache.flink.table.data.columnar.vector.DecimalColumnVector;
import org.apache.flink.table.data.columnar.vector.DoubleColumnVector;
import org.apache.flink.table.data.columnar.vector.FloatColumnVector;
import org.apache.flink.table.data.columnar.vector.IntColumnVector;
import org.apache.flink.table.data.columnar.vector.LongColumnVector;
import org.apache.flink.table.data.columnar.vector.MapColumnVector;
import org.apache.flink.table.data.columnar.vector.RowColumnVector;
import org.apache.flink.table.data.columnar.vector.ShortColumnVector;
import org.apache.flink.table.data.columnar.vector.TimestampColumnVector;
import org.apache.flink.table.data.columnar.vector.VectorizedColumnBatch;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * An Arrow array as one of Flink's vectors. Its buffers are copied whole to the heap and never change, so Flink may
 * keep a row for as long as it likes. It is one class, so that the call for each value is inlined.
 */
final class Column
        implements BooleanColumnVector,
                ByteColumnVector,
                ShortColumnVector,
                IntColumnVector,
                LongColumnVector,
                FloatColumnVector,
                DoubleColumnVector,
                DecimalColumnVector,
                TimestampColumnVector,
                BytesColumnVector,
                ArrayColumnVector,
                MapColumnVector,
                RowColumnVector {
    final int rows;
    final Column[] children;

    private final Layout layout;
    private final byte[] validity;
    private final MemorySegment values;
    private final byte[] data;
    private final VectorizedColumnBatch members;

    /** From the addresses of an ArrowArray with no offset and of its ArrowSchema. */
    Column(String name, LogicalType type, long arrayAddress, long schemaAddress) {
        ByteBuffer array = Batch.memory(arrayAddress, Layout.ARRAY_SIZE);
        ByteBuffer schema = Batch.memory(schemaAddress, Layout.SCHEMA_SIZE);
        layout = Layout.of(type);
        List<RowType.RowField> fields = layout.children(type);
        if (!spells(schema.getLong(Layout.FORMAT), layout.format(type))
                || array.getLong(Layout.N_CHILDREN) < fields.size()) {
            throw new IllegalStateException(
                    "column '" + name + "' is not the " + type + " that the job was planned with");
        }
        rows = Math.toIntExact(array.getLong(Layout.LENGTH));
        ByteBuffer buffers = pointers(array, Layout.BUFFERS, (int) array.getLong(Layout.N_BUFFERS));
        validity = array.getLong(Layout.NULL_COUNT) == 0 ? null : copy(buffers.getLong(0), (rows + 7) / 8);
        values = layout == Layout.STRUCT
                ? null
                : MemorySegmentFactory.wrap(copy(buffers.getLong(8), layout.bytes(rows)));
        // A slice's offsets start anywhere.
        data = layout.hasData() ? copy(buffers.getLong(16) + getInt(0), getInt(rows) - getInt(0)) : null;

        ByteBuffer arrays = pointers(array, Layout.CHILDREN, fields.size());
        ByteBuffer schemas = pointers(schema, Layout.SCHEMA_CHILDREN, fields.size());
        children = new Column[fields.size()];
        Arrays.setAll(
                children,
                index -> new Column(
                        fields.get(index).getName(),
                        fields.get(index).getType(),
                        arrays.getLong(8 * index),
                        schemas.getLong(8 * index)));
        members = new VectorizedColumnBatch(children);
    }

    private static ByteBuffer pointers(ByteBuffer struct, int member, int count) {
        return Batch.memory(struct.getLong(member), 8 * count);
    }

    /** Reads no further than the first byte that differs. */
    private static boolean spells(long address, String ascii) {
        ByteBuffer text = Batch.memory(address, ascii.length() + 1);
        return (ascii + "\0").chars().allMatch(letter -> letter == text.get());
    }

    private static byte[] copy(long address, int size) {
        byte[] bytes = new byte[size];
        Batch.memory(address, size).get(bytes);
        return bytes;
    }

    @Override
    public boolean isNullAt(int row) {
        return validity != null && (validity[row >> 3] & 1 << (row & 7)) == 0;
    }

    @Override
    public boolean getBoolean(int row) {
        return (values.get(row >> 3) & 1 << (row & 7)) != 0;
    }

    @Override
    public byte getByte(int row) {
        return values.get(row);
    }

    @Override
    public short getShort(int row) {
        return values.getShort(2 * row);
    }

    @Override
    public int getInt(int row) {
        return values.getInt(4 * row);
    }

    @Override
    public long getLong(int row) {
        return values.getLong(8 * row);
    }

    @Override
    public float getFloat(int row) {
        return values.getFloat(4 * row);
    }

    @Override
    public double getDouble(int row) {
        return values.getDouble(8 * row);
    }

    @Override
    public DecimalData getDecimal(int row, int precision, int scale) {
        long low = values.getLong(16 * row);
        if (DecimalData.isCompact(precision)) {
            return DecimalData.fromUnscaledLong(low, precision, scale);
        }
        long high = values.getLong(16 * row + 8);
        if (high == low >> 63) {
            return DecimalData.fromBigDecimal(BigDecimal.valueOf(low, scale), precision, scale);
        }
        byte[] bigEndian = ByteBuffer.allocate(16).putLong(high).putLong(low).array();
        return DecimalData.fromBigDecimal(new BigDecimal(new BigInteger(bigEndian), scale), precision, scale);
    }

    @Override
    public TimestampData getTimestamp(int row, int precision) {
        long ticks = getLong(row);
        if (layout == Layout.MILLIS) {
            return TimestampData.fromEpochMillis(ticks);
        }
        int perMilli = layout == Layout.MICROS ? 1000 : 1_000_000;
        return TimestampData.fromEpochMillis(
                Math.floorDiv(ticks, perMilli), Math.floorMod(ticks, perMilli) * (1_000_000 / perMilli));
    }

    @Override
    public Bytes getBytes(int row) {
        int start = getInt(row) - getInt(0);
        int size = size(row);
        // Flink copies a binary value in any case, and its arrays get the range wrong.
        return layout == Layout.BINARY
                ? new Bytes(Arrays.copyOfRange(data, start, start + size), 0, size)
                : new Bytes(data, start, size);
    }

    private int size(int row) {
        return getInt(row + 1) - getInt(row);
    }

    @Override
    public ArrayData getArray(int row) {
        return new ColumnarArrayData(children[0], getInt(row), size(row));
    }

    @Override
    public MapData getMap(int row) {
        return new ColumnarMapData(children[0].children[0], children[0].children[1], getInt(row), size(row));
    }

    @Override
    public ColumnarRowData getRow(int row) {
        return new ColumnarRowData(members, row);
    }
}
