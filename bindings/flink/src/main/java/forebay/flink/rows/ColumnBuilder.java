package forebay.flink.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import forebay.Batch;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Writes Flink's values straight into the native buffers of one Arrow array, which it keeps from batch to batch. It is
 * one class with a switch, so that the call for each value is inlined.
 */
final class ColumnBuilder {
    private static final int FIRST_CAPACITY = 64;
    private static final int NULLABLE = 2;

    final ColumnBuilder[] children;
    int rows;

    private final Layout layout;
    private final LogicalType type;
    private final String name;
    private final int precision;
    private final int scale;
    /** The ticks of a timestamp's layout in one of its type's last digit. */
    private final int step;

    private final ArrayData.ElementGetter elements;
    private final GenericRowData element = new GenericRowData(1);

    private int capacity = FIRST_CAPACITY;
    private int nulls;
    private int dataSize;
    /** All ones, until a null is appended. */
    private MemorySegment validity = allocate(FIRST_CAPACITY / 8);

    private MemorySegment values;
    private MemorySegment data = allocate(8);
    /** The ArrowArray and then its lists of pointers, and the same for the ArrowSchema. */
    private final MemorySegment array;

    private MemorySegment schema;

    ColumnBuilder(String name, LogicalType type) {
        this.layout = Layout.of(type);
        this.type = type;
        this.name = name;
        boolean precise = layout == Layout.DECIMAL || type.is(LogicalTypeFamily.TIMESTAMP);
        precision = precise ? LogicalTypeChecks.getPrecision(type) : 0;
        scale = layout == Layout.DECIMAL ? LogicalTypeChecks.getScale(type) : 0;
        step = (int) Math.pow(10, precision == 0 ? 3 : Math.floorMod(-precision, 3));
        elements = ArrayData.createElementGetter(type.copy(true));
        children = layout.children(type).stream()
                .map(child -> new ColumnBuilder(child.getName(), child.getType()))
                .toArray(ColumnBuilder[]::new);
        values = allocate(layout.bytes(capacity));
        array = allocate(Layout.ARRAY_SIZE + 8 * (3 + children.length));
        setValid(0);
    }

    /** Zeroes enough for the structs' members and a first offset. */
    private static MemorySegment allocate(int size) {
        MemorySegment segment = MemorySegmentFactory.allocateOffHeapUnsafeMemory(Math.max(size, 8), null, () -> {});
        segment.put(0, new byte[Math.min(segment.size(), Layout.ARRAY_SIZE)]);
        return segment;
    }

    private static MemorySegment enlarge(MemorySegment old, int size) {
        MemorySegment larger = allocate(size);
        old.copyTo(0, larger, 0, old.size());
        old.free();
        return larger;
    }

    private void setValid(int fromByte) {
        for (int at = fromByte; at < validity.size(); at += 8) {
            validity.putLong(at, -1);
        }
    }

    private int nextRow() {
        if (rows == capacity) {
            capacity = Math.multiplyExact(capacity, 2);
            values = enlarge(values, layout.bytes(capacity));
            validity = enlarge(validity, capacity / 8);
            setValid(rows / 8);
        }
        return rows++;
    }

    /** Gives roughly the bytes that the value takes beyond its fixed part. */
    int append(RowData row, int field) {
        if (row.isNullAt(field)) {
            appendNull();
            return 0;
        }
        int at = nextRow();
        switch (layout) {
            case INT:
            case DATE:
            case TIME:
                values.putInt(4 * at, row.getInt(field));
                return 0;
            case LONG:
                values.putLong(8 * at, row.getLong(field));
                return 0;
            case DOUBLE:
                values.putDouble(8 * at, row.getDouble(field));
                return 0;
            case STRING:
                return putString(at, (BinaryStringData) row.getString(field));
            case MILLIS:
                values.putLong(8 * at, round(row.getTimestamp(field, precision).getMillisecond()));
                return 0;
            default:
                return putRare(at, row, field);
        }
    }

    private int putRare(int at, RowData row, int field) {
        switch (layout) {
            case BOOLEAN:
                setBit(values, at, row.getBoolean(field));
                return 0;
            case BYTE:
                values.put(at, row.getByte(field));
                return 0;
            case SHORT:
                values.putShort(2 * at, row.getShort(field));
                return 0;
            case FLOAT:
                values.putFloat(4 * at, row.getFloat(field));
                return 0;
            case DECIMAL:
                putDecimal(at, row.getDecimal(field, precision, scale));
                return 0;
            case MICROS:
            case NANOS:
                values.putLong(8 * at, round(ticks(row.getTimestamp(field, precision))));
                return 0;
            case BINARY:
                return putBytes(at, row.getBinary(field));
            case LIST:
                return endList(at, children[0].appendAll(row.getArray(field)));
            case MAP:
                return endList(at, children[0].appendEntries(row.getMap(field)));
            default:
                return appendFields(row.getRow(field, children.length), children.length);
        }
    }

    /** Appends a struct whose first {@code count} members are the row's. The caller appends the others. */
    int appendRow(RowData row, int count) {
        nextRow();
        return appendFields(row, count);
    }

    void appendByte(byte value) {
        int at = nextRow();
        values.put(at, value);
    }

    private int appendFields(RowData row, int count) {
        int size = 0;
        for (int field = 0; field < count; field++) {
            size += children[field].append(row, field);
        }
        return size;
    }

    private int appendAll(ArrayData list) {
        int size = 0;
        for (int index = 0; index < list.size(); index++) {
            element.setField(0, elements.getElementOrNull(list, index));
            size += 8 + append(element, 0);
        }
        return size;
    }

    private int appendEntries(MapData map) {
        for (int entry = 0; entry < map.size(); entry++) {
            nextRow();
        }
        return children[0].appendAll(map.keyArray()) + children[1].appendAll(map.valueArray());
    }

    private void appendNull() {
        int at = nextRow();
        setBit(validity, at, false);
        nulls++;
        if (layout.hasOffsets()) {
            values.putInt(4 * at + 4, values.getInt(4 * at));
        } else if (layout == Layout.STRUCT) {
            Arrays.stream(children).forEach(ColumnBuilder::appendNull);
        }
    }

    private static void setBit(MemorySegment bits, int at, boolean value) {
        bits.put(at >> 3, (byte) (bits.get(at >> 3) & ~(1 << (at & 7)) | (value ? 1 : 0) << (at & 7)));
    }

    private int endList(int at, int size) {
        values.putInt(4 * at + 4, children[0].rows);
        return size;
    }

    private int putString(int at, BinaryStringData string) {
        MemorySegment[] segments = string.getSegments();
        if (segments.length > 1) {
            return putBytes(at, string.toBytes());
        }
        int size = string.getSizeInBytes();
        int start = reserve(at, size);
        segments[0].copyTo(string.getOffset(), data, start, size);
        return size;
    }

    private int putBytes(int at, byte[] bytes) {
        int start = reserve(at, bytes.length);
        data.put(start, bytes);
        return bytes.length;
    }

    private int reserve(int at, int size) {
        int start = dataSize;
        dataSize = Math.addExact(start, size);
        if (dataSize > data.size()) {
            data = enlarge(data, Math.max(dataSize, 2 * data.size()));
        }
        values.putInt(4 * at + 4, dataSize);
        return start;
    }

    private void putDecimal(int at, DecimalData decimal) {
        BigInteger wide = decimal.isCompact() ? null : decimal.toBigDecimal().unscaledValue();
        long low = wide == null ? decimal.toUnscaledLong() : wide.longValue();
        values.putLong(16 * at, low);
        values.putLong(
                16 * at + 8, wide == null ? low >> 63 : wide.shiftRight(64).longValue());
    }

    /** Flink's sources may give more digits than the type has. They are cut, as by a CAST. */
    private long round(long ticks) {
        return step == 1 ? ticks : ticks - Math.floorMod(ticks, step);
    }

    private long ticks(TimestampData time) {
        int perMilli = layout == Layout.MICROS ? 1000 : 1_000_000;
        long millis = time.getMillisecond();
        if (Math.abs(millis) >= Long.MAX_VALUE / perMilli) {
            throw new IllegalArgumentException("column '" + name + "': " + time + " is beyond the range of " + type);
        }
        return millis * perMilli + time.getNanoOfMillisecond() / (1_000_000 / perMilli);
    }

    /** Writes the ArrowArray of the rows so far, which is valid until the next append. */
    MemorySegment exportArray(long release) {
        int buffers = Layout.ARRAY_SIZE;
        array.putLong(Layout.LENGTH, rows);
        array.putLong(Layout.NULL_COUNT, nulls);
        array.putLong(Layout.N_BUFFERS, layout == Layout.STRUCT ? 1 : layout.hasData() ? 3 : 2);
        array.putLong(Layout.N_CHILDREN, children.length);
        array.putLong(Layout.BUFFERS, array.getAddress() + buffers);
        array.putLong(Layout.CHILDREN, array.getAddress() + buffers + 24);
        array.putLong(Layout.RELEASE, release);
        array.putLong(buffers, nulls == 0 ? 0 : validity.getAddress());
        array.putLong(buffers + 8, values.getAddress());
        array.putLong(buffers + 16, data.getAddress());
        for (int child = 0; child < children.length; child++) {
            array.putLong(
                    buffers + 24 + 8 * child,
                    children[child].exportArray(release).getAddress());
        }
        return array;
    }

    /** Writes the ArrowSchema, once. Whether a value may be NULL is the table's to say, except in a map's keys. */
    MemorySegment exportSchema(Map<String, String> metadata, boolean nullable) {
        byte[] format = (layout.format(type) + "\0").getBytes(UTF_8);
        byte[] title = (name + "\0").getBytes(UTF_8);
        byte[] pairs = encode(metadata);
        int texts = Layout.SCHEMA_SIZE + 8 * children.length;
        schema = allocate(texts + pairs.length + format.length + title.length);
        schema.put(texts, pairs);
        schema.put(texts + pairs.length, format);
        schema.put(texts + pairs.length + format.length, title);
        schema.putLong(Layout.METADATA, schema.getAddress() + texts);
        schema.putLong(Layout.FORMAT, schema.getAddress() + texts + pairs.length);
        schema.putLong(Layout.NAME, schema.getAddress() + texts + pairs.length + format.length);
        schema.putLong(Layout.FLAGS, nullable ? NULLABLE : 0);
        schema.putLong(Layout.SCHEMA_N_CHILDREN, children.length);
        schema.putLong(Layout.SCHEMA_CHILDREN, schema.getAddress() + Layout.SCHEMA_SIZE);
        schema.putLong(Layout.SCHEMA_RELEASE, Batch.noRelease());
        for (int index = 0; index < children.length; index++) {
            ColumnBuilder child = children[index];
            boolean required = layout == Layout.MAP || !nullable && index == 0;
            MemorySegment exported = child.schema == null ? child.exportSchema(Map.of(), !required) : child.schema;
            schema.putLong(Layout.SCHEMA_SIZE + 8 * index, exported.getAddress());
        }
        return schema;
    }

    private static byte[] encode(Map<String, String> metadata) {
        byte[][] texts = metadata.entrySet().stream()
                .flatMap(pair -> Stream.of(pair.getKey(), pair.getValue()))
                .map(text -> text.getBytes(UTF_8))
                .toArray(byte[][]::new);
        ByteBuffer out = ByteBuffer.allocate(
                4 + Arrays.stream(texts).mapToInt(text -> 4 + text.length).sum());
        out.order(ByteOrder.nativeOrder()).putInt(metadata.size());
        Arrays.stream(texts).forEach(text -> out.putInt(text.length).put(text));
        return out.array();
    }

    void clear() {
        if (nulls > 0) {
            setValid(0);
        }
        rows = nulls = dataSize = 0;
        Arrays.stream(children).forEach(ColumnBuilder::clear);
    }

    void free() {
        Arrays.asList(validity, values, data, array, schema).forEach(MemorySegment::free);
        Arrays.stream(children).forEach(ColumnBuilder::free);
    }
}
