import java.util.Arrays;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.RowType;

/** The row count and checksum that checksum.py defines. */
final class Checksum {
    private static final long BASE = 0x9E3779B97F4A7C15L;
    private static final long NULL = 0x5555555555555555L;

    private final RowType type;
    private final boolean withKind;
    private long rows;
    private long sum;

    Checksum(RowType type, boolean withKind) {
        this.type = type;
        this.withKind = withKind;
    }

    void add(InternalRow row) {
        long hash = hash(row, type);
        sum += withKind ? mix(hash + row.getRowKind().toByteValue()) : hash;
        rows++;
    }

    long rows() {
        return rows;
    }

    long sum() {
        return sum;
    }

    private static long hash(InternalRow row, RowType type) {
        long hash = 0;
        for (int i = 0; i < type.getFieldCount(); i++) {
            hash = mix(hash + (row.isNullAt(i) ? NULL : value(row, type, i)));
        }
        return hash;
    }

    private static long value(InternalRow row, RowType type, int column) {
        return switch (type.getTypeAt(column).getTypeRoot()) {
            case INTEGER -> row.getInt(column);
            case BIGINT -> row.getLong(column);
            case DOUBLE -> Double.doubleToRawLongBits(row.getDouble(column));
            case VARCHAR -> string(row.getString(column).toBytes());
            case TIMESTAMP_WITHOUT_TIME_ZONE -> row.getTimestamp(column, 3).getMillisecond();
            case ARRAY -> Arrays.stream(row.getArray(column).toLongArray()).map(Checksum::mix).sum();
            case ROW -> {
                RowType members = (RowType) type.getTypeAt(column);
                yield hash(row.getRow(column, members.getFieldCount()), members);
            }
            default -> throw new IllegalArgumentException("no checksum for " + type.getTypeAt(column));
        };
    }

    private static long string(byte[] bytes) {
        long value = 0;
        for (int i = bytes.length - 1; i >= 0; i--) {
            value = (value + Byte.toUnsignedInt(bytes[i])) * BASE;
        }
        return value + bytes.length;
    }

    private static long mix(long word) {
        long product = (word ^ (word >>> 32)) * BASE;
        return product ^ (product >>> 29);
    }
}
