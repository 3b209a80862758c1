package forebay.flink.sink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import forebay.Batch;
import forebay.Catalog;
import forebay.Change;
import forebay.Committer;
import forebay.Scan;
import forebay.Table;
import forebay.Writer;
import forebay.flink.Sql;
import forebay.flink.rows.BatchBuilder;
import forebay.flink.rows.Rows;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;

/**
 * One job reads a table of events into three others, and a consumer copies one of those. It fails, and is restored at
 * other parallelisms. Java Paimon then reads the warehouse, in tests/python/test_flink.py.
 */
class ExactlyOnceTest extends Sql {
    private static final RowType ROW =
            RowType.of(new LogicalType[] {new BigIntType(), new BigIntType()}, new String[] {"k", "v"});
    private static final String JOB = "EXECUTE STATEMENT SET BEGIN"
            + " INSERT INTO sums SELECT * FROM events; INSERT INTO latest SELECT * FROM events;"
            + " INSERT INTO log SELECT * FROM events;"
            + " INSERT INTO mirror SELECT * FROM sums /*+ OPTIONS('consumer-id' = 'mirror') */; END";

    enum Point {
        BEFORE_CHECKPOINT,
        BEFORE_COMMIT,
        AFTER_COMMIT
    }

    /** The table and the point of the next failure. */
    private static final AtomicReference<String> ARMED = new AtomicReference<>("");

    /** Fails at a point of the first checkpoint that has rows. */
    private static final class FailingCommitter extends CommitOperator {
        private static final long serialVersionUID = 1;

        private boolean hasRows;
        private long withRows = Long.MAX_VALUE;

        FailingCommitter(Job job) {
            super(job, true);
        }

        private void reach(Point point, long checkpoint) {
            String here = job.address + " " + point;
            if (checkpoint >= withRows
                    && ARMED.getAndUpdate(armed -> armed.equals(here) ? "" : armed)
                            .equals(here)) {
                throw new IllegalStateException("a planned failure of " + here);
            }
        }

        @Override
        public void processElement(StreamRecord<byte[]> message) {
            hasRows |= new String(message.getValue(), ISO_8859_1).contains("data-");
            super.processElement(message);
        }

        @Override
        public void snapshotState(StateSnapshotContext context) throws Exception {
            super.snapshotState(context);
            withRows = hasRows ? Math.min(withRows, context.getCheckpointId()) : withRows;
            hasRows = false;
            reach(Point.BEFORE_CHECKPOINT, context.getCheckpointId());
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) throws Exception {
            reach(Point.BEFORE_COMMIT, checkpoint);
            super.notifyCheckpointComplete(checkpoint);
            reach(Point.AFTER_COMMIT, checkpoint);
            withRows = checkpoint >= withRows ? Long.MAX_VALUE : withRows;
        }
    }

    private final Random random = new Random(1);
    private final List<String> events = new ArrayList<>();
    private final Map<Long, Long> sums = new TreeMap<>();
    private final Map<Long, Long> latest = new TreeMap<>();
    private Catalog catalog;

    private static void plantFailures(StreamGraph graph) {
        for (var node : graph.getStreamNodes()) {
            if (node.getOperatorName().startsWith("Commit: ")) {
                var factory = (SimpleOperatorFactory<?>) node.getOperatorFactory();
                try {
                    Field operator = SimpleOperatorFactory.class.getDeclaredField("operator");
                    operator.setAccessible(true);
                    operator.set(factory, new FailingCommitter(((CommitOperator) factory.getOperator()).job));
                } catch (ReflectiveOperationException failure) {
                    throw new IllegalStateException(failure);
                }
            }
        }
    }

    /** Commits events of old keys and of new ones. */
    private void feed(int commits) {
        try (Table table = catalog.table("default", "events");
                Writer writer = table.writer("feed");
                Committer committer = table.committer("feed");
                BatchBuilder rows = new BatchBuilder(ROW, false)) {
            for (int commit = 0; commit < commits; commit++, rows.clear()) {
                while (rows.rows() < 200) {
                    long key = random.nextInt(100 + events.size() / 10);
                    long value = events.size();
                    rows.add(GenericRowData.of(key, value));
                    events.add(key + " " + value);
                    sums.merge(key, value, Long::sum);
                    latest.put(key, value);
                }
                try (Batch batch = Batch.unpack(rows.lend().pack(new int[200], 1)[0])) {
                    writer.write(batch);
                }
                committer.commit(events.size(), List.of(writer.prepare(events.size(), false)));
            }
        }
    }

    private List<String> stored(String name) {
        List<String> rows = new ArrayList<>();
        try (Table table = catalog.table("default", name);
                Scan scan = table.scan()) {
            Rows.drain(scan.stream(), ROW, row -> rows.add(row.getLong(0) + " " + row.getLong(1)));
        }
        rows.sort(null);
        return rows;
    }

    private static List<String> rows(Map<Long, Long> model) {
        return model.entrySet().stream()
                .map(row -> row.getKey() + " " + row.getValue())
                .sorted()
                .collect(Collectors.toList());
    }

    private void awaitModel() throws Exception {
        await(rows(sums), () -> stored("mirror"));
        await(rows(latest), () -> stored("latest"));
        await(events.stream().sorted().collect(Collectors.toList()), () -> stored("log"));
        assertEquals(rows(sums), stored("sums"));
    }

    private JobClient restore(String savepoint, int parallelism) {
        set("execution.state-recovery.path", savepoint);
        set("parallelism.default", parallelism);
        return start(JOB);
    }

    @Test
    void failuresAndRescalingLoseAndRepeatNothing() throws Exception {
        Path warehouse = Path.of(System.getProperty("forebay.warehouse", directory + "/warehouse"));
        useWarehouse(warehouse);
        String keyed = " (k BIGINT, v BIGINT, PRIMARY KEY (k) NOT ENFORCED) WITH ";
        sql(
                "CREATE TABLE events (k BIGINT, v BIGINT) WITH ('bucket' = '7', 'bucket-key' = 'k',"
                        + " 'write-only' = 'true')",
                "CREATE TABLE sums" + keyed
                        + "('dynamic-bucket.target-row-num' = '40', 'changelog-producer' = 'lookup',"
                        + " 'merge-engine' = 'aggregation', 'fields.v.aggregate-function' = 'sum')",
                "CREATE TABLE latest" + keyed + "('bucket' = '5')",
                "CREATE TABLE log (k BIGINT, v BIGINT)",
                "CREATE TABLE mirror" + keyed + "('bucket' = '2')");
        streaming();
        set("parallelism.default", 4);
        set("restart-strategy.type", "fixed-delay");
        set("restart-strategy.fixed-delay.delay", "10 ms");
        // Exactly the planned failures.
        set("restart-strategy.fixed-delay.attempts", 2 * Point.values().length);
        inspect = ExactlyOnceTest::plantFailures;
        try (Catalog opened = Catalog.open(Map.of("warehouse", warehouse.toString()))) {
            catalog = opened;
            JobClient job = start(JOB);
            // The job must keep its columns when it restarts.
            catalog.alterTable("default", "log", List.of(Change.addColumn(List.of("later"), "INT")));
            for (String table : List.of("sums", "latest")) {
                for (Point point : Point.values()) {
                    ARMED.set("default." + table + " " + point);
                    feed(2);
                    await("", ARMED::get);
                    feed(1);
                    awaitModel();
                }
            }

            catalog.alterTable("default", "log", List.of(Change.dropColumn(List.of("later"))));
            set("restart-strategy.type", "none");
            feed(8);
            // This savepoint is left with messages that nothing has committed.
            job = restore(cancelWithSavepoint(job), 3);
            feed(2);
            awaitModel();
            feed(8);
            job = restore(stopWithSavepoint(job), 6);
            feed(2);
            awaitModel();
            cancel(job);
        }
    }
}
