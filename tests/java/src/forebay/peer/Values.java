package forebay.peer;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;

/**
 * Paimon's values to and from JSON: dates as days, times as milliseconds, timestamps as nanoseconds since the epoch,
 * decimals as strings, binary as hex, maps and multisets as lists of pairs, rows as lists.
 */
final class Values {
    private static final BigInteger NANOS_PER_MILLI = BigInteger.valueOf(1_000_000);

    private Values() {}

    static GenericRow decodeRow(JsonNode json, RowType type) {
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < type.getFieldCount(); i++) {
            row.setField(i, decode(json.get(i), type.getTypeAt(i)));
        }
        return row;
    }

    static Object decode(JsonNode json, DataType type) {
        if (json.isNull()) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> json.booleanValue();
            case TINYINT -> (byte) json.intValue();
            case SMALLINT -> json.shortValue();
            case INTEGER, DATE, TIME_WITHOUT_TIME_ZONE -> json.intValue();
            case BIGINT -> json.longValue();
            case FLOAT -> json.floatValue();
            case DOUBLE -> json.doubleValue();
            case CHAR, VARCHAR -> BinaryString.fromString(json.textValue());
            case BINARY, VARBINARY -> HexFormat.of().parseHex(json.textValue());
            case DECIMAL -> {
                DecimalType decimal = (DecimalType) type;
                yield Decimal.fromBigDecimal(
                        new BigDecimal(json.textValue()), decimal.getPrecision(), decimal.getScale());
            }
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> {
                BigInteger nanos = json.bigIntegerValue();
                BigInteger rest = nanos.mod(NANOS_PER_MILLI);
                yield Timestamp.fromEpochMillis(
                        nanos.subtract(rest).divide(NANOS_PER_MILLI).longValueExact(), rest.intValue());
            }
            case ARRAY -> {
                List<Object> elements = new ArrayList<>();
                json.forEach(element -> elements.add(decode(element, ((ArrayType) type).getElementType())));
                yield new GenericArray(elements.toArray());
            }
            case MAP, MULTISET -> {
                MapType map = asMap(type);
                Map<Object, Object> entries = new LinkedHashMap<>();
                for (JsonNode pair : json) {
                    entries.put(decode(pair.get(0), map.getKeyType()), decode(pair.get(1), map.getValueType()));
                }
                yield new GenericMap(entries);
            }
            case ROW -> decodeRow(json, (RowType) type);
            default -> throw new UnsupportedOperationException(type.toString());
        };
    }

    static List<Object> encodeRow(InternalRow row, RowType type) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            DataType field = type.getTypeAt(i);
            InternalRow.FieldGetter getter = InternalRow.createFieldGetter(field, i);
            // A cast to a decimal that does not fit gives null without saying so.
            Object value = row.isNullAt(i) ? null : getter.getFieldOrNull(row);
            values.add(value == null ? null : encode(value, field));
        }
        return values;
    }

    /** A row with its kind, as ["+I", [values]]. */
    static List<Object> encodeChange(InternalRow row, RowType type) {
        return List.of(row.getRowKind().shortString(), encodeRow(row, type));
    }

    static List<Object> encodeArray(InternalArray array, DataType type) {
        InternalArray.ElementGetter getter = InternalArray.createElementGetter(type);
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            values.add(array.isNullAt(i) ? null : encode(getter.getElementOrNull(array, i), type));
        }
        return values;
    }

    private static Object encode(Object value, DataType type) {
        return switch (type.getTypeRoot()) {
            case FLOAT -> ((Float) value).doubleValue();
            case CHAR, VARCHAR -> value.toString();
            case BINARY, VARBINARY -> HexFormat.of().formatHex((byte[]) value);
            case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> {
                Timestamp timestamp = (Timestamp) value;
                yield BigInteger.valueOf(timestamp.getMillisecond())
                        .multiply(NANOS_PER_MILLI)
                        .add(BigInteger.valueOf(timestamp.getNanoOfMillisecond()));
            }
            case ARRAY -> encodeArray((InternalArray) value, ((ArrayType) type).getElementType());
            case MAP, MULTISET -> {
                List<Object> keys = encodeArray(((InternalMap) value).keyArray(), asMap(type).getKeyType());
                List<Object> values = encodeArray(((InternalMap) value).valueArray(), asMap(type).getValueType());
                List<Object> pairs = new ArrayList<>();
                for (int i = 0; i < keys.size(); i++) {
                    pairs.add(Arrays.asList(keys.get(i), values.get(i)));
                }
                yield pairs;
            }
            case ROW -> encodeRow((InternalRow) value, (RowType) type);
            default -> value;
        };
    }

    private static MapType asMap(DataType type) {
        return type instanceof MultisetType multiset
                ? DataTypes.MAP(multiset.getElementType(), DataTypes.INT())
                : (MapType) type;
    }
}
