package forebay.flink.sink;

import forebay.flink.table.Session;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** An operator of a sink. */
abstract class Step<I, O> extends AbstractStreamOperator<O> implements OneInputStreamOperator<I, O> {
    private static final long serialVersionUID = 1;

    final Job job;
    private transient Session session;

    Step(Job job) {
        this.job = job;
    }

    final Session session() {
        if (session == null) {
            session = Session.open(job.address).report(getMetricGroup());
        }
        return session;
    }

    static void send(byte[][] packed, Output<StreamRecord<Tuple2<Integer, byte[]>>> output) {
        for (int target = 0; target < packed.length; target++) {
            if (packed[target] != null) {
                output.collect(new StreamRecord<>(Tuple2.of(target, packed[target])));
            }
        }
    }

    @Override
    public final void close() throws Exception {
        try {
            super.close();
        } finally {
            if (session != null) {
                session.close();
            }
        }
    }
}
