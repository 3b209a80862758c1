package forebay.flink.rows;

import java.util.List;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** How the Arrow C Data Interface lays out a Flink type, in the layouts that Forebay gives. */
enum Layout {
    BOOLEAN("b", 1),
    BYTE("c", 8),
    SHORT("s", 16),
    INT("i", 32),
    LONG("l", 64),
    FLOAT("f", 32),
    DOUBLE("g", 64),
    DECIMAL("d:", 128),
    DATE("tdD", 32),
    TIME("ttm", 32),
    MILLIS("tsm:", 64),
    MICROS("tsu:", 64),
    NANOS("tsn:", 64),
    STRING("u", 32),
    BINARY("z", 32),
    LIST("+l", 32),
    MAP("+m", 32),
    STRUCT("+s", 0);

    /** The places of the members of an ArrowArray and of an ArrowSchema, on a 64-bit machine. */
    static final int LENGTH = 0,
            NULL_COUNT = 8,
            N_BUFFERS = 24,
            N_CHILDREN = 32,
            BUFFERS = 40,
            CHILDREN = 48,
            RELEASE = 64,
            ARRAY_SIZE = 80;

    static final int FORMAT = 0,
            NAME = 8,
            METADATA = 16,
            FLAGS = 24,
            SCHEMA_N_CHILDREN = 32,
            SCHEMA_CHILDREN = 40,
            SCHEMA_RELEASE = 56,
            SCHEMA_SIZE = 72;

    static final RowType.RowField ROW_KIND = new RowType.RowField("_ROW_KIND", new TinyIntType(false));

    private final String format;
    /** Of a value, or of an offset. */
    private final int bits;

    Layout(String format, int bits) {
        this.format = format;
        this.bits = bits;
    }

    static Layout of(LogicalType type) {
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return BOOLEAN;
            case TINYINT:
                return BYTE;
            case SMALLINT:
                return SHORT;
            case INTEGER:
                return INT;
            case BIGINT:
                return LONG;
            case FLOAT:
                return FLOAT;
            case DOUBLE:
                return DOUBLE;
            case DECIMAL:
                return DECIMAL;
            case DATE:
                return DATE;
            case TIME_WITHOUT_TIME_ZONE:
                return TIME;
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                int precision = LogicalTypeChecks.getPrecision(type);
                return precision <= 3 ? MILLIS : precision <= 6 ? MICROS : NANOS;
            case CHAR:
            case VARCHAR:
                return STRING;
            case BINARY:
            case VARBINARY:
                return BINARY;
            case ARRAY:
                return LIST;
            case MAP:
            case MULTISET:
                return MAP;
            case ROW:
                return STRUCT;
            default:
                throw new UnsupportedOperationException("Forebay has no type for Flink's " + type);
        }
    }

    String format(LogicalType type) {
        if (this == DECIMAL) {
            return format + LogicalTypeChecks.getPrecision(type) + "," + LogicalTypeChecks.getScale(type);
        }
        return type.is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE) ? format + "UTC" : format;
    }

    /** A map has one: the struct of its keys and values. */
    List<RowType.RowField> children(LogicalType type) {
        List<LogicalType> inner = type.getChildren();
        if (this == MAP) {
            LogicalType[] pair = {inner.get(0), inner.size() > 1 ? inner.get(1) : new IntType(false)};
            return List.of(new RowType.RowField("entries", RowType.of(pair, new String[] {"key", "value"})));
        } else if (this == LIST) {
            return List.of(new RowType.RowField("item", inner.get(0)));
        }
        return this == STRUCT ? ((RowType) type).getFields() : List.of();
    }

    boolean hasData() {
        return this == STRING || this == BINARY;
    }

    boolean hasOffsets() {
        return hasData() || this == LIST || this == MAP;
    }

    /** The size of the buffer of values or offsets. */
    int bytes(int rows) {
        return Math.toIntExact(((rows + (hasOffsets() ? 1L : 0)) * bits + 7) / 8);
    }
}
