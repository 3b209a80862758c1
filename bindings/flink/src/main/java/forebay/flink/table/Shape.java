package forebay.flink.table;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** What the planner must know of a table: its columns, its keys, and its options with the query's hints. */
public final class Shape {
    public final RowType columns;
    public final List<String> primaryKey;
    public final List<String> partitionKeys;
    public final Map<String, String> options;
    private final boolean auditLog;

    private Shape(ResolvedCatalogTable table, List<String> primaryKey, boolean auditLog) {
        this.auditLog = auditLog;
        columns = (RowType) table.getResolvedSchema().toPhysicalRowDataType().getLogicalType();
        this.primaryKey = primaryKey;
        partitionKeys = table.getPartitionKeys();
        options = table.getOptions();
    }

    public static Shape of(ResolvedCatalogTable table, String name) {
        List<String> key = table.getResolvedSchema()
                .getPrimaryKey()
                .map(UniqueConstraint::getColumns)
                .orElse(List.of());
        return new Shape(table, key, name.matches("(?is).*\\$audit_log"));
    }

    /** Plain files merge nothing, whatever key they declare. */
    public static Shape ofFiles(ResolvedCatalogTable table) {
        return new Shape(table, List.of(), false);
    }

    public Optional<String> option(String key) {
        return Optional.ofNullable(options.get(key)).map(String::trim);
    }

    private boolean is(String key, String value) {
        return option(key).filter(value::equalsIgnoreCase).isPresent();
    }

    /** Null if it is not set. */
    public Integer parallelism(String key) {
        return Configuration.fromMap(options)
                .get(ConfigOptions.key(key).intType().noDefaultValue());
    }

    /** An audit log does not show the key that may give it some. */
    public boolean hasBuckets() {
        return auditLog
                || !primaryKey.isEmpty()
                || option("bucket").filter(count -> !count.startsWith("-")).isPresent();
    }

    /** Whether a key can move from one partition to another. */
    public boolean crossesPartitions() {
        return !primaryKey.isEmpty() && !primaryKey.containsAll(partitionKeys);
    }

    /** Whether a key's last row is all that counts. */
    public boolean keepsLastRow() {
        return option("merge-engine").isEmpty() || is("merge-engine", "deduplicate");
    }

    private boolean hasChangelog() {
        return option("changelog-producer").isPresent() && !is("changelog-producer", "none");
    }

    /**
     * Without a changelog, a follower gives rows before they are merged with the stored ones, and the deletion that
     * moves a key out of a partition could not be told from one that ends it.
     */
    public boolean canBeFollowed() {
        return primaryKey.isEmpty() || keepsLastRow() && !crossesPartitions() || hasChangelog();
    }

    /** What a follower gives. */
    public ChangelogMode changesGiven() {
        if (primaryKey.isEmpty() || is("merge-engine", "first-row")) {
            return ChangelogMode.insertOnly();
        }
        return hasChangelog() || is("scan.remove-normalize", "true") ? ChangelogMode.all() : ChangelogMode.upsert();
    }

    /** What a writer takes of the changes that a query can give. */
    public ChangelogMode changesTaken(ChangelogMode offered) {
        if (primaryKey.isEmpty()) {
            return is("ignore-delete", "true") ? offered : ChangelogMode.insertOnly();
        }
        boolean retracts = is("changelog-producer", "input")
                || is("merge-engine", "aggregation")
                || options.keySet().stream().anyMatch(key -> key.endsWith("aggregate-function"));
        ChangelogMode.Builder taken = ChangelogMode.newBuilder();
        offered.getContainedKinds().stream()
                .filter(kind -> retracts || kind != RowKind.UPDATE_BEFORE)
                .forEach(taken::addContainedKind);
        return taken.build();
    }
}
