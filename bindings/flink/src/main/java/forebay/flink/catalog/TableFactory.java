package forebay.flink.catalog;

import forebay.flink.sink.ForebaySink;
import forebay.flink.source.ForebaySource;
import forebay.flink.table.Address;
import forebay.flink.table.Settings;
import forebay.flink.table.Shape;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;

/** Makes the sources and sinks of a catalog's tables. The catalog's credentials never become a table's options. */
final class TableFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    private final ForebayCatalog catalog;

    TableFactory(ForebayCatalog catalog) {
        this.catalog = catalog;
    }

    private Address address(Context context) {
        ObjectPath path = context.getObjectIdentifier().toObjectPath();
        ResolvedCatalogTable table = context.getCatalogTable();
        Map<String, String> hints =
                new HashMap<>(table.getSnapshot().map(ForebayCatalog::asOf).orElse(Map.of()));
        if (table.getOptions().containsKey("branch")) {
            hints.put("branch", table.getOptions().get("branch"));
        }
        Description planned = catalog.describe(path, hints);
        table.getOptions().forEach((key, value) -> {
            if (!value.equals(planned.options.get(key))) {
                hints.put(key, value);
            }
        });
        // A task that restarts after an ALTER TABLE must find the columns that it was planned with.
        hints.put("forebay.schema-id", Long.toString(planned.id));
        return Address.inCatalog(context.getConfiguration(), catalog.options, path, hints);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        String name = context.getObjectIdentifier().getObjectName();
        Shape shape = Shape.of(context.getCatalogTable(), name);
        // Of the system tables, only the audit log has changes.
        boolean changes = !name.matches("(?i).*\\$(?!audit_log$|branch_)[^$]*");
        boolean between = shape.options.keySet().stream().anyMatch(key -> key.startsWith("incremental-between"));
        boolean follows = Settings.isStreaming(context.getConfiguration()) && changes && !between;
        return new ForebaySource(
                address(context), shape, follows, Settings.checkpoints(context.getConfiguration()), Map.of());
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        Shape shape = Shape.of(
                context.getCatalogTable(), context.getObjectIdentifier().getObjectName());
        return new ForebaySink(address(context), shape, context.getConfiguration());
    }

    @Override
    public String factoryIdentifier() {
        return "forebay";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }
}
