package forebay.flink.sink;

import java.io.IOException;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * Holds rows back after a restore until the pending checkpoints are committed. A writer or an assigner that read the
 * table before then would miss their sequence numbers and keys. The JobManager keeps the newest checkpoint that the
 * committer has recovered.
 */
final class Recovery implements AggregateFunction<Long, Long, Long> {
    private static final long serialVersionUID = 1;
    /** Before any checkpoint. A committer has announced at least this once it has started. */
    static final long STARTED = 0;

    private static final long POLL_MILLIS = 20;

    /** Gives the newest checkpoint that has been announced. */
    static long announce(StreamingRuntimeContext context, Job job, long checkpoint) throws IOException {
        return context.getGlobalAggregateManager().updateGlobalAggregate(job.commitUser, checkpoint, new Recovery());
    }

    static void await(StreamingRuntimeContext context, Job job, long checkpoint)
            throws IOException, InterruptedException {
        while (announce(context, job, -1) < checkpoint) {
            Thread.sleep(POLL_MILLIS);
        }
    }

    @Override
    public Long createAccumulator() {
        return -1L;
    }

    @Override
    public Long add(Long checkpoint, Long newest) {
        return Math.max(checkpoint, newest);
    }

    @Override
    public Long getResult(Long newest) {
        return newest;
    }

    @Override
    public Long merge(Long one, Long other) {
        return add(one, other);
    }
}
