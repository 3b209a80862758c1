package forebay.flink.sink;

import forebay.Assigner;
import forebay.Batch;
import forebay.Table;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Gives rows their dynamic buckets, and parts them among the writers. The table's index is its only state. */
final class AssignOperator extends Step<Tuple2<Integer, byte[]>, Tuple2<Integer, byte[]>> {
    private static final long serialVersionUID = 1;

    private transient Assigner[] assigners;

    AssignOperator(Job job) {
        super(job);
    }

    @Override
    public void open() {
        assigners = new Assigner[job.targets];
    }

    @Override
    public void processElement(StreamRecord<Tuple2<Integer, byte[]>> record) {
        int index = record.getValue().f0;
        Table table = session().table();
        if (assigners[index] == null) {
            assigners[index] = session().keep(table.assigner(index, job.targets));
        }
        try (Batch batch = Batch.unpack(record.getValue().f1);
                Batch assigned = assigners[index].assign(batch)) {
            send(assigned.pack(table.routeToWriters(assigned, job.targets), job.targets), output);
        }
    }
}
