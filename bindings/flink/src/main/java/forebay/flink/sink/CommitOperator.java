package forebay.flink.sink;

import forebay.CommitMessage;
import forebay.Committer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Commits the messages of all writers once their checkpoint is complete. They stay in Flink's state until then, and a
 * restore commits them again, which adds only what is missing.
 */
class CommitOperator extends Step<byte[], Void> implements BoundedOneInput {
    private static final long serialVersionUID = 1;
    private static final long NO_WATERMARK = Long.MIN_VALUE;

    private final boolean checkpoints;

    /** Each is a commit user, a checkpoint, a watermark and messages. */
    private transient ListState<Tuple4<String, Long, Long, List<byte[]>>> state;

    private transient Deque<Tuple4<String, Long, Long, List<byte[]>>> pending;
    private transient List<byte[]> arrived;
    private transient Committer committer;
    private transient long watermark;
    private transient boolean ended;
    /** Whether an overwrite has its one checkpoint. That stays in the state, to tell a restore so. */
    private transient boolean sealedOverwrite;

    CommitOperator(Job job, boolean checkpoints) {
        super(job);
        this.checkpoints = checkpoints;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        state = context.getOperatorStateStore()
                .getListState(new ListStateDescriptor<>(
                        "pending",
                        Types.TUPLE(
                                Types.STRING,
                                Types.LONG,
                                Types.LONG,
                                Types.LIST(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO))));
        pending = new ArrayDeque<>();
        arrived = new ArrayList<>();
        watermark = NO_WATERMARK;
        committer = session().keep(session().table().committer(job.commitUser));
        if (!context.isRestored()) {
            Recovery.announce(getRuntimeContext(), job, Recovery.STARTED);
            return;
        }
        for (var checkpoint : state.get()) {
            try (Committer earlier = session().table().committer(checkpoint.f0)) {
                commit(earlier, checkpoint);
            }
            sealedOverwrite = job.overwrites();
        }
        if (job.overwrites() && !sealedOverwrite) {
            throw new SuppressRestartsException(
                    new IllegalStateException("INSERT OVERWRITE cannot resume from a checkpoint. " + job.address
                            + " is unchanged: run it again."));
        }
        Recovery.announce(
                getRuntimeContext(), job, context.getRestoredCheckpointId().getAsLong());
    }

    @Override
    public void processElement(StreamRecord<byte[]> message) {
        arrived.add(message.getValue());
    }

    @Override
    public void processWatermark(Watermark mark) throws Exception {
        // The end of input is no time in the data.
        if (mark.getTimestamp() != Long.MAX_VALUE) {
            watermark = mark.getTimestamp();
        }
        super.processWatermark(mark);
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        if (!sealedOverwrite && (ended || !job.overwrites())) {
            seal(context.getCheckpointId());
            state.update(new ArrayList<>(pending));
        }
    }

    private void seal(long checkpoint) {
        pending.add(Tuple4.of(job.commitUser, checkpoint, watermark, arrived));
        arrived = new ArrayList<>();
        sealedOverwrite = job.overwrites();
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) throws Exception {
        super.notifyCheckpointComplete(checkpoint);
        while (!pending.isEmpty() && pending.peek().f1 <= checkpoint) {
            commit(committer, pending.remove());
        }
    }

    /** With checkpoints, Flink takes a last one after this. */
    @Override
    public void endInput() {
        ended = true;
        if (!checkpoints && !sealedOverwrite) {
            seal(Long.MAX_VALUE);
            while (!pending.isEmpty()) {
                commit(committer, pending.remove());
            }
        }
    }

    private void commit(Committer by, Tuple4<String, Long, Long, List<byte[]>> checkpoint) {
        List<CommitMessage> messages =
                checkpoint.f3.stream().map(CommitMessage::new).collect(Collectors.toList());
        Map<String, String> options =
                checkpoint.f2 == NO_WATERMARK ? Map.of() : Map.of("watermark", "" + checkpoint.f2);
        if (job.overwrites()) {
            by.overwrite(checkpoint.f1, messages, job.replaced, options);
        } else {
            by.commit(checkpoint.f1, messages, options);
        }
    }
}
