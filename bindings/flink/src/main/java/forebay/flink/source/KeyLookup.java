package forebay.flink.source;

import forebay.BatchStream;
import forebay.Filter;
import forebay.Lookup;
import forebay.Scan;
import forebay.flink.rows.BatchBuilder;
import forebay.flink.rows.Rows;
import forebay.flink.table.Session;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.utils.TypeConversions;

/**
 * Answers a lookup join by the batch: a thread takes all the keys that are waiting. If they hold the primary key it
 * looks them up, and otherwise it scans for them.
 */
public final class KeyLookup extends AsyncLookupFunction {
    private static final long serialVersionUID = 1;

    private static final class Request {
        final RowData key;
        final CompletableFuture<Collection<RowData>> answer = new CompletableFuture<>();

        Request(RowData key) {
            this.key = key;
        }
    }

    private final Query query;
    private final int[] keyColumns;
    private final RowType keyType;
    private final boolean byPrimaryKey;
    private final String staleness;

    private transient Session session;
    private transient RowDataSerializer keyCopier;
    private transient BlockingQueue<Request> requests;
    private transient Thread thread;
    private transient CompletableFuture<Void> stopped;
    private transient Lookup lookup;
    private transient BatchBuilder keys;

    KeyLookup(Query query, int[] keyColumns, List<String> primaryKey, String staleness) {
        this.query = query;
        this.keyColumns = keyColumns;
        this.staleness = staleness;
        keyType = new RowType(Arrays.stream(keyColumns)
                .mapToObj(query.columns.getFields()::get)
                .collect(Collectors.toList()));
        byPrimaryKey = !primaryKey.isEmpty() && keyType.getFieldNames().containsAll(primaryKey);
    }

    @Override
    public void open(FunctionContext context) {
        session = Session.open(query.address).report(context.getMetricGroup());
        if (byPrimaryKey) {
            lookup = session.keep(session.keep(query.scan(session.table())).lookup(Map.of("max-staleness", staleness)));
            keys = session.keep(new BatchBuilder(keyType, false));
        }
        keyCopier = new RowDataSerializer(keyType);
        requests = new LinkedBlockingQueue<>();
        stopped = CompletableFuture.runAsync(this::serve, work -> {
            thread = new Thread(work, "Forebay lookup of " + query.address);
            thread.setDaemon(true);
            thread.start();
        });
    }

    @Override
    public CompletableFuture<Collection<RowData>> asyncLookup(RowData key) {
        if (IntStream.range(0, keyColumns.length).anyMatch(key::isNullAt)) {
            return CompletableFuture.completedFuture(List.of());
        }
        Request request = new Request(keyCopier.toBinaryRow(key).copy());
        requests.add(request);
        return request.answer;
    }

    private void serve() {
        RowDataSerializer copier = new RowDataSerializer(keyType);
        ProjectedRowData keyOf = ProjectedRowData.from(keyColumns);
        for (List<Request> batch = new ArrayList<>(); ; batch.clear()) {
            try {
                batch.add(requests.take());
                requests.drainTo(batch);
                Map<RowData, List<RowData>> found = new HashMap<>();
                batch.forEach(request -> found.put(request.key, new ArrayList<>(1)));
                Rows.drain(candidates(found.keySet()), query.columns, row -> {
                    List<RowData> matches = found.get(copier.toBinaryRow(keyOf.replaceRow(row)));
                    if (matches != null) {
                        matches.add(row);
                    }
                });
                batch.forEach(request -> request.answer.complete(found.get(request.key)));
            } catch (InterruptedException closing) {
                return;
            } catch (RuntimeException | Error failure) {
                batch.forEach(request -> request.answer.completeExceptionally(failure));
            }
        }
    }

    /** All rows that have one of the keys, and perhaps others. */
    private BatchStream candidates(Set<RowData> wanted) {
        if (byPrimaryKey) {
            keys.clear();
            wanted.forEach(keys::add);
            return lookup.find(keys.lend());
        }
        try (Scan scan = query.scan(session.table())) {
            for (int field = 0; field < keyColumns.length; field++) {
                LogicalType type = keyType.getTypeAt(field);
                if (Conditions.constantClass(type).isPresent()) {
                    RowData.FieldGetter getter = RowData.createFieldGetter(type, field);
                    var converter = DataStructureConverters.getConverter(TypeConversions.fromLogicalToDataType(type));
                    Set<Object> values = wanted.stream()
                            .map(getter::getFieldOrNull)
                            .map(converter::toExternal)
                            .collect(Collectors.toSet());
                    scan.where(Filter.in(keyType.getFieldNames().get(field), values));
                }
            }
            return scan.stream();
        }
    }

    @Override
    public void close() {
        if (thread != null) {
            thread.interrupt();
            // Its buffers must outlive it, and unlike a thread's join this one ignores the interrupts of a cancelled
            // task.
            stopped.join();
        }
        if (session != null) {
            session.close();
        }
    }
}
