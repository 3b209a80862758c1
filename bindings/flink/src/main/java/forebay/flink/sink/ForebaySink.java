package forebay.flink.sink;

import forebay.flink.table.Address;
import forebay.flink.table.Session;
import forebay.flink.table.Shape;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.connector.sink.abilities.SupportsTruncate;

/** A table as the target of {@code INSERT} and {@code TRUNCATE}. */
public final class ForebaySink implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning, SupportsTruncate {
    private final Address address;
    private final Shape shape;
    private final ReadableConfig config;
    private Map<String, String> partition = Map.of();
    private boolean overwrite;

    public ForebaySink(Address address, Shape shape, ReadableConfig config) {
        this.address = address;
        this.shape = shape;
        this.config = config;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode offered) {
        return shape.changesTaken(offered);
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        return new Topology(address, shape, config, overwrite ? new HashMap<>(partition) : null);
    }

    @Override
    public void applyOverwrite(boolean replace) {
        overwrite = replace;
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        partition = values;
    }

    @Override
    public void executeTruncation() {
        try (Session session = Session.open(address)) {
            session.table().truncate();
        }
    }

    @Override
    public DynamicTableSink copy() {
        ForebaySink copy = new ForebaySink(address, shape, config);
        copy.partition = partition;
        copy.overwrite = overwrite;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "Forebay";
    }
}
