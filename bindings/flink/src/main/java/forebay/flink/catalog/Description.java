package forebay.flink.catalog;

import forebay.Table;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/**
 * A table's stored schema, in Flink's terms. Computed columns and the watermark are kept in options, under the keys
 * that Apache's connector uses.
 */
final class Description {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String WATERMARK = "schema.watermark.0.";

    final long id;
    final RowType columns;
    final List<String> partitionKeys = new ArrayList<>();
    final Map<String, String> options = new HashMap<>();
    private final List<String> primaryKey = new ArrayList<>();
    private final String comment;

    Description(Table table) {
        JsonNode schema;
        try {
            schema = JSON.readTree(table.describe());
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
        id = schema.get("id").asLong();
        columns = row(true, schema);
        schema.path("partitionKeys").forEach(key -> partitionKeys.add(key.asText()));
        schema.path("primaryKeys").forEach(key -> primaryKey.add(key.asText()));
        schema.path("options")
                .fieldNames()
                .forEachRemaining(
                        key -> options.put(key, schema.get("options").get(key).asText()));
        comment = schema.path("comment").textValue();
    }

    private static RowType row(boolean nullable, JsonNode parent) {
        List<RowType.RowField> fields = new ArrayList<>();
        for (JsonNode field : parent.get("fields")) {
            fields.add(new RowType.RowField(
                    field.get("name").asText(),
                    type(field.get("type")),
                    field.path("description").textValue()));
        }
        return new RowType(nullable, fields);
    }

    private static LogicalType type(JsonNode type) {
        if (type.isTextual()) {
            return LogicalTypeParser.parse(type.asText(), Description.class.getClassLoader());
        }
        String name = type.get("type").asText();
        boolean nullable = !name.endsWith("NOT NULL");
        if (name.startsWith("ARRAY")) {
            return new ArrayType(nullable, type(type.get("element")));
        } else if (name.startsWith("MULTISET")) {
            return new MultisetType(nullable, type(type.get("element")));
        } else if (name.startsWith("MAP")) {
            return new MapType(nullable, type(type.get("key")), type(type.get("value")));
        }
        return row(nullable, type);
    }

    static boolean isSchemaOption(String key) {
        return key.matches("schema\\.(watermark\\.)?\\d+\\..*");
    }

    /** The options that hold what Paimon's schema has no place for. */
    static Map<String, String> schemaOptions(ResolvedSchema schema) {
        Map<String, String> options = new HashMap<>();
        for (int index = 0; index < schema.getColumnCount(); index++) {
            Column column = schema.getColumns().get(index);
            String prefix = "schema." + index + ".";
            if (column instanceof Column.ComputedColumn) {
                options.put(prefix + "name", column.getName());
                options.put(
                        prefix + "data-type",
                        column.getDataType().getLogicalType().asSerializableString());
                options.put(
                        prefix + "expr",
                        ((Column.ComputedColumn) column).getExpression().asSerializableString());
                column.getComment().ifPresent(text -> options.put(prefix + "comment", text));
            } else if (!column.isPhysical()) {
                throw new UnsupportedOperationException(
                        "a Paimon table has no metadata for column '" + column.getName() + "'");
            }
        }
        schema.getWatermarkSpecs().forEach(watermark -> {
            var expression = watermark.getWatermarkExpression();
            options.put(WATERMARK + "rowtime", watermark.getRowtimeAttribute());
            options.put(WATERMARK + "strategy.expr", expression.asSerializableString());
            options.put(
                    WATERMARK + "strategy.data-type",
                    expression.getOutputDataType().getLogicalType().asSerializableString());
        });
        return options;
    }

    /** {@code time} is that of a query's FOR SYSTEM_TIME AS OF, or null. */
    CatalogTable toFlink(Long time) {
        List<String> stored = columns.getFieldNames();
        Schema.Builder schema = Schema.newBuilder();
        for (int index = 0, physical = 0; ; index++) {
            String prefix = "schema." + index + ".";
            String name = options.get(prefix + "name");
            if (name != null && !stored.contains(name)) {
                if (options.containsKey(prefix + "expr")) {
                    schema.columnByExpression(name, options.get(prefix + "expr"))
                            .withComment(options.get(prefix + "comment"));
                }
            } else if (physical < stored.size()) {
                RowType.RowField field = columns.getFields().get(physical++);
                schema.column(field.getName(), DataTypes.of(field.getType()))
                        .withComment(field.getDescription().orElse(null));
            } else {
                break;
            }
        }
        if (options.containsKey(WATERMARK + "rowtime")) {
            schema.watermark(options.get(WATERMARK + "rowtime"), options.get(WATERMARK + "strategy.expr"));
        }
        if (!primaryKey.isEmpty()) {
            schema.primaryKey(primaryKey);
        }
        Map<String, String> shown = new HashMap<>(options);
        shown.keySet().removeIf(Description::isSchemaOption);
        return CatalogTable.newBuilder()
                .schema(schema.build())
                .partitionKeys(partitionKeys)
                .options(shown)
                .comment(comment)
                .snapshot(time)
                .build();
    }
}
