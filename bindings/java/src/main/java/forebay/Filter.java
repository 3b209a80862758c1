package forebay;

import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * A condition with SQL's meaning, for any table. A constant is null, a Boolean, a boxed number, a BigDecimal, a String,
 * a byte[], a LocalDate, a LocalTime, a LocalDateTime or an Instant. A filter holds nothing native.
 */
public final class Filter implements Serializable {
    private static final long serialVersionUID = 1;

    /** In the order of the {@code FOREBAY_OP_} constants. */
    public enum Op {
        EQ,
        NE,
        LT,
        LE,
        GT,
        GE,
        LIKE
    }

    /** In the order of the {@code FOREBAY_VALUE_} constants. */
    enum Value {
        NULL,
        BOOL,
        INT,
        DOUBLE,
        TEXT,
        BINARY
    }

    private enum Form {
        COMPARE,
        IN,
        IS_NULL,
        AND,
        OR,
        NOT
    }

    private final Form form;
    private final String column;
    private final Op op;
    private final Filter[] parts;
    private final int[] kinds;
    private final long[] numbers;
    private final byte[][] bytes;

    private Filter(Form form, String column, Op op, Collection<?> values, List<Filter> parts) {
        this.form = form;
        this.column = column;
        this.op = op;
        this.parts = parts.toArray(Filter[]::new);
        kinds = new int[values.size()];
        numbers = new long[kinds.length];
        bytes = new byte[kinds.length][];
        int index = 0;
        for (Object value : values) {
            kinds[index] = store(index, value).ordinal();
            index++;
        }
    }

    /** In the pattern of {@code LIKE}, a backslash makes the next character plain. */
    public static Filter compare(String column, Op op, Object value) {
        return new Filter(Form.COMPARE, column, op, Collections.singleton(value), List.of());
    }

    public static Filter in(String column, Collection<?> values) {
        return new Filter(Form.IN, column, null, values, List.of());
    }

    public static Filter isNull(String column) {
        return new Filter(Form.IS_NULL, column, null, List.of(), List.of());
    }

    /** That of none is true. */
    public static Filter and(List<Filter> filters) {
        return new Filter(Form.AND, null, null, List.of(), filters);
    }

    /** That of none is false. */
    public static Filter or(List<Filter> filters) {
        return new Filter(Form.OR, null, null, List.of(), filters);
    }

    public static Filter not(Filter filter) {
        return new Filter(Form.NOT, null, null, List.of(), List.of(filter));
    }

    private Value store(int index, Object value) {
        if (value == null) {
            return Value.NULL;
        } else if (value instanceof Boolean) {
            numbers[index] = (Boolean) value ? 1 : 0;
            return Value.BOOL;
        } else if (value instanceof Long
                || value instanceof Integer
                || value instanceof Short
                || value instanceof Byte) {
            numbers[index] = ((Number) value).longValue();
            return Value.INT;
        } else if (value instanceof Double || value instanceof Float) {
            numbers[index] = Double.doubleToRawLongBits(((Number) value).doubleValue());
            return Value.DOUBLE;
        } else if (value instanceof byte[]) {
            bytes[index] = ((byte[]) value).clone();
            return Value.BINARY;
        }
        bytes[index] = Upcalls.utf8(spelling(value));
        return Value.TEXT;
    }

    private static String spelling(Object value) {
        if (value instanceof String || value instanceof LocalDate || value instanceof Instant) {
            return value.toString();
        } else if (value instanceof BigDecimal) {
            return ((BigDecimal) value).toPlainString();
        } else if (value instanceof LocalTime) {
            return DateTimeFormatter.ISO_LOCAL_TIME.format((LocalTime) value);
        } else if (value instanceof LocalDateTime) {
            return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format((LocalDateTime) value);
        }
        throw new ForebayException.Invalid("a filter takes no constant of " + value.getClass());
    }

    /** Lends {@code work} the native filter. */
    void lend(LongConsumer work) {
        long built = build();
        try {
            work.accept(built);
        } finally {
            Native.filterFree(built);
        }
    }

    private long build() {
        long[] built = new long[parts.length];
        try {
            Arrays.setAll(built, index -> parts[index].build());
            switch (form) {
                case COMPARE:
                    return Native.filterCompare(column, op.ordinal(), kinds, numbers, bytes);
                case IN:
                    return Native.filterIn(column, kinds, numbers, bytes);
                case IS_NULL:
                    return Native.filterIsNull(column);
                case NOT:
                    return Native.filterNot(built[0]);
                default:
                    return Native.filterJoin(built, form == Form.AND);
            }
        } finally {
            Arrays.stream(built).forEach(Native::filterFree);
        }
    }
}
