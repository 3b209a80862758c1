package forebay.flink.sink;

import forebay.Batch;
import forebay.Table;
import forebay.flink.rows.BatchBuilder;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Gathers rows into batches, and parts each among the assigners or the writers. */
final class RouteOperator extends Step<RowData, Tuple2<Integer, byte[]>> implements BoundedOneInput {
    private static final long serialVersionUID = 1;
    private static final int LEAST_ROWS = 8192;
    private static final int ROWS_FOR_EACH_TARGET = 1024;
    private static final int MOST_BYTES = 4 << 20;

    private final RowType columns;
    private final int batchRows;
    private transient BatchBuilder builder;
    /** The checkpoint whose recovery is yet to be waited for, or -1. */
    private transient long restored;

    RouteOperator(Job job, RowType columns) {
        super(job);
        this.columns = columns;
        batchRows = Math.max(LEAST_ROWS, ROWS_FOR_EACH_TARGET * job.targets);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        // Only a subtask with state hears of a restore, and at any parallelism each one gets broadcast state.
        var user = context.getOperatorStateStore()
                .getBroadcastState(new MapStateDescriptor<>("user", Types.BOOLEAN, Types.STRING));
        restored = context.getRestoredCheckpointId().orElse(-1);
        // Another job's savepoint may hold nothing for the committer, which then never learns its checkpoint.
        if (restored >= 0 && !job.commitUser.equals(user.get(true))) {
            restored = Recovery.STARTED;
        }
        user.put(true, job.commitUser);
        builder = session().keep(new BatchBuilder(columns, true));
    }

    @Override
    public void processElement(StreamRecord<RowData> record) throws Exception {
        builder.add(record.getValue());
        if (builder.rows() >= batchRows || builder.bytes() >= MOST_BYTES) {
            flush();
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
        flush();
    }

    @Override
    public void endInput() throws Exception {
        flush();
    }

    private void flush() throws Exception {
        if (builder.rows() == 0) {
            return;
        }
        if (restored >= 0) {
            Recovery.await(getRuntimeContext(), job, restored);
            restored = -1;
        }
        Table table = session().table();
        Batch batch = builder.lend();
        int[] targets = job.targets == 1
                ? new int[builder.rows()]
                : job.assigns ? table.routeToAssigners(batch, job.targets) : table.routeToWriters(batch, job.targets);
        byte[][] packed = batch.pack(targets, job.targets);
        builder.clear();
        send(packed, output);
    }
}
