package forebay.flink.catalog;

import forebay.Scan;
import forebay.Table;
import forebay.flink.rows.Rows;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;

/** A table's partitions, by the text of their values. */
final class Partitions {
    private final ForebayCatalog catalog;
    private final ObjectPath path;
    private final Description description;

    Partitions(ForebayCatalog catalog, ObjectPath path) {
        this.catalog = catalog;
        this.path = path;
        description = catalog.describe(path, Map.of());
    }

    List<CatalogPartitionSpec> list(CatalogPartitionSpec within) {
        List<String> keys = description.partitionKeys;
        Pattern name = Pattern.compile(
                keys.stream().map(key -> Pattern.quote(key) + "=(.*)").collect(Collectors.joining("/")),
                Pattern.DOTALL);
        List<CatalogPartitionSpec> found = new ArrayList<>();
        ObjectPath system = new ObjectPath(path.getDatabaseName(), path.getObjectName() + "$partitions");
        try (Table table = catalog.table(system, Map.of());
                Scan scan = table.scan()) {
            Rows.drain(scan.select(List.of("partition")).stream(), RowType.of(VarCharType.STRING_TYPE), row -> {
                Matcher parts = name.matcher(row.getString(0).toString());
                Map<String, String> values = new LinkedHashMap<>();
                for (int index = 0; parts.matches() && index < keys.size(); index++) {
                    values.put(keys.get(index), parts.group(index + 1));
                }
                if (values.entrySet().containsAll(within.getPartitionSpec().entrySet())) {
                    found.add(new CatalogPartitionSpec(values));
                }
            });
        }
        return found;
    }

    void drop(CatalogPartitionSpec spec) {
        try (Table table = catalog.table(path, Map.of())) {
            table.dropPartitions(condition(spec.getPartitionSpec()));
        }
    }

    /** The SQL that selects the partitions with these values. */
    String condition(Map<String, String> values) {
        String ofNull = description.options.getOrDefault("partition.default-name", "__DEFAULT_PARTITION__");
        return values.entrySet().stream()
                .map(pair -> quote("`", pair.getKey())
                        + (pair.getValue().equals(ofNull) ? " IS NULL" : " = " + quote("'", pair.getValue())))
                .collect(Collectors.joining(" AND ", "(", ")"));
    }

    private static String quote(String mark, String text) {
        return mark + text.replace(mark, mark + mark) + mark;
    }
}
