package forebay.flink.source;

import forebay.Filter;
import forebay.flink.table.Address;
import forebay.flink.table.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.lookup.AsyncLookupFunctionProvider;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.connector.source.lookup.PartialCachingAsyncLookupProvider;
import org.apache.flink.table.connector.source.lookup.cache.DefaultLookupCache;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** A table as the source of a scan or a lookup join. A condition on partition columns prunes the partitions. */
public final class ForebaySource
        implements ScanTableSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsReadingMetadata {
    /** The table calls a metadata column this and its key, since a stored column may have the key's name. */
    public static final String METADATA_PREFIX = "$metadata$";

    private final Shape shape;
    private final boolean follows;
    private final boolean checkpoints;
    private final Map<String, DataType> metadata;
    private Query query;

    /** Unless it {@code follows}, it reads one snapshot and ends. */
    public ForebaySource(
            Address address, Shape shape, boolean follows, boolean checkpoints, Map<String, DataType> metadata) {
        this.metadata = metadata;
        this.shape = shape;
        this.follows = follows;
        this.checkpoints = checkpoints;
        query = new Query(address, shape.columns, Filter.and(List.of()), Query.NO_LIMIT);
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return follows ? shape.changesGiven() : ChangelogMode.insertOnly();
    }

    private boolean updates() {
        return !getChangelogMode().containsOnly(RowKind.INSERT);
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        if (follows && !shape.canBeFollowed()) {
            return new Refusal();
        }
        Splits.Order order = !follows || !shape.hasBuckets()
                ? Splits.Order.NONE
                : shape.crossesPartitions() ? Splits.Order.TOTAL : Splits.Order.BY_BUCKET;
        boolean bounded = !follows || shape.option("scan.bounded.watermark").isPresent();
        boolean acknowledges = follows && shape.option("consumer-id").isPresent();
        return SourceProvider.of(
                new Splits(query, follows, updates(), bounded, order, acknowledges, checkpoints),
                shape.parallelism("scan.parallelism"));
    }

    /** Fails only once the table is scanned, since the planner may also ask this of one that it looks up. */
    private final class Refusal implements DataStreamScanProvider {
        @Override
        public DataStream<RowData> produceDataStream(ProviderContext context, StreamExecutionEnvironment environment) {
            throw new ValidationException("Cannot follow " + query.address + ": a table with a 'merge-engine', or whose"
                    + " keys move between partitions, needs 'changelog-producer' = 'lookup'. A batch query does not.");
        }

        @Override
        public boolean isBounded() {
            return false;
        }
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        int[] keys = Arrays.stream(context.getKeys()).mapToInt(path -> path[0]).toArray();
        String staleness = shape.option("continuous.discovery-interval").orElse("10 s");
        KeyLookup function = new KeyLookup(query, keys, shape.primaryKey, staleness);
        if (shape.option(LookupOptions.CACHE_TYPE.key())
                .filter("partial"::equalsIgnoreCase)
                .isPresent()) {
            return PartialCachingAsyncLookupProvider.of(
                    function, DefaultLookupCache.fromConfig(Configuration.fromMap(shape.options)));
        }
        return AsyncLookupFunctionProvider.of(function);
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] fields, DataType produced) {
        query = new Query(query.address, (RowType) produced.getLogicalType(), query.filter, query.limit);
    }

    @Override
    public Map<String, DataType> listReadableMetadata() {
        return metadata;
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType produced) {
        List<RowType.RowField> all = ((RowType) produced.getLogicalType()).getFields();
        List<RowType.RowField> fields = new ArrayList<>(all.subList(0, all.size() - keys.size()));
        keys.forEach(key -> fields.add(
                new RowType.RowField(METADATA_PREFIX + key, metadata.get(key).getLogicalType())));
        query = new Query(query.address, new RowType(fields), query.filter, query.limit);
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        // A condition on a value would hide the update that makes a row fail it.
        Conditions converter = new Conditions(updates() ? shape.primaryKey : shape.columns.getFieldNames());
        List<Filter> filters = new ArrayList<>(List.of(query.filter));
        List<ResolvedExpression> accepted = new ArrayList<>();
        List<ResolvedExpression> remaining = new ArrayList<>();
        for (ResolvedExpression condition : conditions) {
            Optional<Filter> filter = converter.convert(condition);
            filter.ifPresent(filters::add);
            (filter.isPresent() ? accepted : remaining).add(condition);
        }
        query = new Query(query.address, query.columns, Filter.and(filters), query.limit);
        return Result.of(accepted, remaining);
    }

    @Override
    public void applyLimit(long limit) {
        if (!follows) {
            query = new Query(query.address, query.columns, query.filter, limit);
        }
    }

    @Override
    public DynamicTableSource copy() {
        ForebaySource copy = new ForebaySource(query.address, shape, follows, checkpoints, metadata);
        copy.query = query;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "Forebay";
    }
}
