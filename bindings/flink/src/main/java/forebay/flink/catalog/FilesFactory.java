package forebay.flink.catalog;

import forebay.flink.sink.ForebaySink;
import forebay.flink.source.ForebaySource;
import forebay.flink.table.Address;
import forebay.flink.table.Session;
import forebay.flink.table.Settings;
import forebay.flink.table.Shape;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.DataType;

/** Answers {@code 'connector' = 'forebay-files'}, with the options and the metadata of Flink's filesystem connector. */
public final class FilesFactory implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    private static final Map<String, DataType> METADATA = Map.of(
            "file.path", DataTypes.STRING().notNull(),
            "file.name", DataTypes.STRING().notNull(),
            "file.size", DataTypes.BIGINT().notNull(),
            "file.modification-time", DataTypes.TIMESTAMP_LTZ(3).notNull());

    private static Address address(Context context, Shape shape, Set<String> metadata) {
        Map<String, String> options = Settings.withStores(context.getConfiguration(), shape.options);
        options.remove("connector");
        options.put("partition", String.join(",", shape.partitionKeys));
        options.put(
                "metadata-columns",
                metadata.stream()
                        .map(key -> ForebaySource.METADATA_PREFIX + key + "=" + key)
                        .collect(Collectors.joining(",")));
        Address address = Address.ofFiles(
                context.getConfiguration(), context.getObjectIdentifier().toObjectPath(), shape.columns, options);
        // A wrong option fails the statement, and not the job.
        Session.open(address).close();
        return address;
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        Shape shape = Shape.ofFiles(context.getCatalogTable());
        ReadableConfig config = context.getConfiguration();
        boolean follows = Settings.isStreaming(config)
                && shape.option("source.monitor-interval").isPresent();
        return new ForebaySource(
                address(context, shape, METADATA.keySet()), shape, follows, Settings.checkpoints(config), METADATA);
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context context) {
        Shape shape = Shape.ofFiles(context.getCatalogTable());
        return new ForebaySink(address(context, shape, Set.of()), shape, context.getConfiguration());
    }

    @Override
    public String factoryIdentifier() {
        return "forebay-files";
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
