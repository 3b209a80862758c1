package forebay.peer;

import java.util.ArrayList;
import java.util.List;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.schema.SchemaChange.Move;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;

/** Schemas and schema changes from requests. Types are spelled as in Paimon's schema files. */
final class Schemas {
    private Schemas() {}

    static Schema schema(JsonNode request) {
        Schema.Builder schema = Schema.newBuilder();
        for (JsonNode column : request.get("columns")) {
            schema.column(column.get("name").asText(), type(column));
        }
        return schema.primaryKey(Json.strings(request.get("primary_key")))
                .partitionKeys(Json.strings(request.get("partition")))
                .options(Json.stringMap(request.get("table_options")))
                .build();
    }

    static List<SchemaChange> changes(JsonNode request) throws ReflectiveOperationException {
        List<SchemaChange> changes = new ArrayList<>();
        for (JsonNode change : request.get("changes")) {
            changes.add(change(change));
        }
        return changes;
    }

    private static SchemaChange change(JsonNode change) throws ReflectiveOperationException {
        String[] path = Json.strings(change.path("column")).toArray(String[]::new);
        boolean nested = path.length > 1;
        String name = change.path("name").asText();
        return switch (change.get("action").asText()) {
            case "add" -> nested
                    ? Compat.nestedChange("addColumn", path, type(change), null, null)
                    : SchemaChange.addColumn(path[0], type(change));
            case "drop" -> nested ? Compat.nestedChange("dropColumn", (Object) path) : SchemaChange.dropColumn(path[0]);
            case "rename" -> nested
                    ? Compat.nestedChange("renameColumn", path, name)
                    : SchemaChange.renameColumn(path[0], name);
            case "retype" -> nested
                    ? Compat.nestedChange("updateColumnType", path, type(change), true)
                    : SchemaChange.updateColumnType(path[0], type(change), true);
            case "move" -> SchemaChange.updateColumnPosition(
                    change.hasNonNull("after")
                            ? Move.after(path[0], change.get("after").asText())
                            : Move.first(path[0]));
            case "set_option" -> SchemaChange.setOption(name, change.get("value").asText());
            case "remove_option" -> SchemaChange.removeOption(name);
            default -> throw new IllegalArgumentException("unknown schema change " + change);
        };
    }

    private static DataType type(JsonNode holder) {
        return DataTypeJsonParser.parseDataType(holder.get("type"));
    }
}
