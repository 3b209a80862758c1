import forebay.flink.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.RichParallelSourceFunction;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Runs Flink SQL on a MiniCluster, with whichever connector answers to {@code paimon}. */
public final class FlinkSql {
    private static final int PARALLELISM = 2;
    /** For each checkpoint in turn, each subtask's rows. */
    private static final List<RowData[]> SHARES = new ArrayList<>();

    private static final AtomicInteger EMITTED_SHARES = new AtomicInteger();

    private static RowType type;

    private FlinkSql() {}

    public static void main(String[] arguments) {
        Driver.serve(words ->
                words[0].equals("load") ? () -> load(words[1], words[2]) : prepare(words[0], words[1], words[2]));
    }

    private static long load(String path, String rowType) throws IOException {
        type = (RowType) LogicalTypeParser.parse(rowType, FlinkSql.class.getClassLoader());
        RowDataSerializer serializer = new RowDataSerializer(type);
        SHARES.add(Files.readAllLines(Path.of(path)).stream()
                .map(line -> {
                    String[] texts = line.split("\t");
                    GenericRowData row = new GenericRowData(texts.length);
                    for (int field = 0; field < texts.length; field++) {
                        row.setField(field, parse(texts[field], type.getTypeAt(field)));
                    }
                    return serializer.toBinaryRow(row).copy();
                })
                .toArray(RowData[]::new));
        return 0;
    }

    private static Object parse(String text, LogicalType of) {
        switch (of.getTypeRoot()) {
            case INTEGER:
                return Integer.valueOf(text);
            case BIGINT:
                return Long.valueOf(text);
            case DOUBLE:
                return Double.valueOf(text);
            case VARCHAR:
                return StringData.fromString(text);
            default:
                return TimestampData.fromEpochMillis(Long.parseLong(text));
        }
    }

    /** A streaming statement reads the view {@code source}, and a batch one gives a count first. */
    private static Callable<Long> prepare(String mode, String warehouse, String statement) {
        Configuration config = Configuration.fromMap(Map.of(
                "execution.target", "shared",
                "execution.runtime-mode", mode,
                "execution.checkpointing.interval", "1 d",
                "parallelism.default", "" + PARALLELISM,
                "restart-strategy.type", "none",
                "table.exec.sink.upsert-materialize", "NONE",
                "forebay.memory", "1 gb"));
        var streams = new StreamExecutionEnvironment(new Cluster(job -> {}), config, null);
        var tables = StreamTableEnvironment.create(
                streams,
                EnvironmentSettings.newInstance().withConfiguration(config).build());
        tables.executeSql("CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '" + warehouse + "')");
        tables.executeSql("USE CATALOG lake");
        tables.executeSql("CREATE TEMPORARY TABLE discard WITH ('connector' = 'blackhole') LIKE bench (EXCLUDING ALL)");
        if (mode.equals("streaming")) {
            EMITTED_SHARES.set(0);
            tables.createTemporaryView("source", streams.addSource(new Shares(), InternalTypeInfo.of(type)));
        }
        return () -> {
            try {
                return tables.executeSql(statement).collect().next().<Long>getFieldAs(0);
            } finally {
                tables.getCatalog("lake").orElseThrow().close();
            }
        };
    }

    /** Gives the rows from memory, with a checkpoint exactly where the input has one. */
    private static final class Shares extends RichParallelSourceFunction<RowData> implements CheckpointedFunction {
        private static final long serialVersionUID = 1;

        private final Semaphore barriers = new Semaphore(0);

        @Override
        public void run(SourceContext<RowData> context) throws InterruptedException {
            for (int share = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(); ; ) {
                synchronized (context.getCheckpointLock()) {
                    for (RowData row : SHARES.get(share)) {
                        context.collect(row);
                    }
                }
                if ((share += PARALLELISM) >= SHARES.size()) {
                    return;
                } else if (EMITTED_SHARES.incrementAndGet() % PARALLELISM == 0) {
                    trigger(getRuntimeContext().getJobInfo().getJobId());
                }
                barriers.acquire();
            }
        }

        /** Flink declines until all tasks have started. */
        private static void trigger(JobID job) {
            Cluster.MINI.triggerCheckpoint(job).exceptionally(failure -> {
                CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS).execute(() -> trigger(job));
                return null;
            });
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) {
            barriers.release();
        }

        @Override
        public void initializeState(FunctionInitializationContext context) {}

        @Override
        public void cancel() {}
    }
}
