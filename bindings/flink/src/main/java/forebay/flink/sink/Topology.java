package forebay.flink.sink;

import static org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

import forebay.flink.table.Address;
import forebay.flink.table.Session;
import forebay.flink.table.Settings;
import forebay.flink.table.Shape;
import java.util.HashMap;
import java.util.Locale;
import java.util.UUID;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.SimpleInputFormatOperatorFactory;
import org.apache.flink.streaming.api.transformations.LegacySourceTransformation;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.data.RowData;

/**
 * Lays out a sink: route, then assign if buckets are dynamic, write, and commit. Rows become columns in the first step,
 * and are shuffled as parcels: a target's number, and its packed rows.
 */
final class Topology implements DataStreamSinkProvider {
    private static final TypeInformation<Tuple2<Integer, byte[]>> PARCEL =
            Types.TUPLE(Types.INT, BYTE_PRIMITIVE_ARRAY_TYPE_INFO);

    private final Address address;
    private final Shape shape;
    private final ReadableConfig config;
    private final HashMap<String, String> replaced;

    Topology(Address address, Shape shape, ReadableConfig config, HashMap<String, String> replaced) {
        this.address = address;
        this.shape = shape;
        this.config = config;
        this.replaced = replaced;
    }

    @Override
    public DataStreamSink<?> consumeDataStream(ProviderContext context, DataStream<RowData> input) {
        refuseUnsafeSettings(isBounded(input.getTransformation()));
        require(
                shape.keepsLastRow()
                        || input.getTransformation().getTransitivePredecessors().stream()
                                .noneMatch(step -> step.getName().startsWith("SinkMaterializer")),
                "Flink would keep one row of each key before the table can merge them:"
                        + " set 'table.exec.sink.upsert-materialize' = 'NONE'");
        Integer asked = shape.parallelism("sink.parallelism");
        int inherited = input.getParallelism() > 0
                ? input.getParallelism()
                : input.getExecutionEnvironment().getParallelism();
        int writers = asked != null ? asked : Math.max(inherited, 1);
        // Any writer takes a row that has no bucket.
        int targets = shape.hasBuckets() ? writers : 1;
        Job job = new Job(address, UUID.randomUUID().toString(), targets, needsAssigner() && targets > 1, replaced);

        var routed = add(context, input, "Route", PARCEL, new RouteOperator(job, shape.columns));
        follow(routed, input);
        DataStream<Tuple2<Integer, byte[]>> parcels = routed;
        if (job.assigns) {
            parcels = add(context, shuffle(parcels), "Assign", PARCEL, new AssignOperator(job))
                    .setParallelism(writers);
        }
        // A batch job's shuffle goes through the disk, which a lone writer is spared.
        boolean shuffled = shape.hasBuckets() && (writers > 1 || Settings.isStreaming(config));
        var messages = add(
                context,
                shuffled ? shuffle(parcels) : parcels,
                "Write",
                BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                new WriteOperator(job));
        if (shape.hasBuckets() || asked != null) {
            messages.setParallelism(writers);
        } else {
            follow(messages, input);
        }
        var committer = new CommitOperator(job, Settings.checkpoints(config));
        return add(context, messages.global(), "Commit", Types.VOID, committer)
                .forceNonParallel()
                .sinkTo(new DiscardingSink<>())
                .name("End")
                .setParallelism(1);
    }

    /** Also makes a table that cannot be written fail the statement, and not the job. */
    private boolean needsAssigner() {
        try (Session session = Session.open(address)) {
            session.keep(session.table().writer("planner"));
            return session.table().needsAssigner();
        }
    }

    private <I, O> SingleOutputStreamOperator<O> add(
            ProviderContext context,
            DataStream<I> input,
            String step,
            TypeInformation<O> type,
            OneInputStreamOperator<I, O> operator) {
        SingleOutputStreamOperator<O> output = input.transform(step + ": " + address, type, operator);
        ((PhysicalTransformation<O>) output.getTransformation()).setChainingStrategy(ChainingStrategy.ALWAYS);
        context.generateUid("forebay-" + step.toLowerCase(Locale.ROOT)).ifPresent(output::uid);
        shape.option("sink.operator-uid.suffix").ifPresent(suffix -> output.uid(step + "_" + address + "_" + suffix));
        return output;
    }

    private static void follow(DataStream<?> step, DataStream<?> input) {
        step.getTransformation()
                .setParallelism(
                        input.getParallelism(), input.getTransformation().isParallelismConfigured());
    }

    /** A scheduler may change the parallelism. Each target then still has one subtask. */
    private static DataStream<Tuple2<Integer, byte[]>> shuffle(DataStream<Tuple2<Integer, byte[]>> parcels) {
        return parcels.partitionCustom((Integer target, int subtasks) -> target % subtasks, parcel -> parcel.f0);
    }

    private static boolean isBounded(Transformation<?> input) {
        return input.getTransitivePredecessors().stream()
                .filter(step -> step instanceof WithBoundedness && !readsInputFormat(step))
                .allMatch(source -> ((WithBoundedness) source).getBoundedness() == Boundedness.BOUNDED);
    }

    /** As VALUES does. Such a source ends, whatever it says. */
    private static boolean readsInputFormat(Transformation<?> step) {
        return step instanceof LegacySourceTransformation
                && ((LegacySourceTransformation<?>) step).getOperatorFactory()
                        instanceof SimpleInputFormatOperatorFactory;
    }

    private void refuseUnsafeSettings(boolean bounded) {
        if (!Settings.isStreaming(config)) {
            return;
        }
        require(bounded || replaced == null, "INSERT OVERWRITE needs bounded input");
        if (!Settings.checkpoints(config)) {
            require(
                    bounded,
                    "unbounded input is committed only at checkpoints: set 'execution.checkpointing.interval'");
            return;
        }
        require(
                config.get(CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE) == CheckpointingMode.EXACTLY_ONCE,
                "at-least-once checkpoints would write rows twice:"
                        + " set 'execution.checkpointing.mode' = 'EXACTLY_ONCE'");
        require(
                !config.get(CheckpointingOptions.ENABLE_UNALIGNED),
                "unaligned checkpoints would overtake commit messages:"
                        + " set 'execution.checkpointing.unaligned.enabled' = 'false'");
        require(
                !bounded || config.get(CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH),
                "the last rows need a last checkpoint:"
                        + " set 'execution.checkpointing.checkpoints-after-tasks-finish' = 'true'");
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new ValidationException("Cannot write to " + address + ": " + otherwise);
        }
    }
}
