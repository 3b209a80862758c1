package forebay.flink.sink;

import forebay.Batch;
import forebay.Writer;
import java.util.Map;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Writes parcels, and sends a commit message ahead of each barrier. */
final class WriteOperator extends Step<Tuple2<Integer, byte[]>, byte[]> implements BoundedOneInput {
    private static final long serialVersionUID = 1;

    /** Opened with the first rows, which come after {@link Recovery}. */
    private transient Writer writer;

    private transient long lastCheckpoint;

    WriteOperator(Job job) {
        super(job);
    }

    @Override
    public void processElement(StreamRecord<Tuple2<Integer, byte[]>> record) {
        if (writer == null) {
            writer = session()
                    .keep(session().table().writer(job.commitUser, Map.of("overwrite", "" + job.overwrites())));
        }
        try (Batch batch = Batch.unpack(record.getValue().f1)) {
            writer.write(batch);
        }
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        lastCheckpoint = checkpoint;
        if (!job.overwrites()) {
            prepare(checkpoint, false);
        }
    }

    @Override
    public void endInput() {
        prepare(lastCheckpoint + 1, true);
        writer = null;
    }

    private void prepare(long checkpoint, boolean waitCompaction) {
        if (writer != null) {
            output.collect(new StreamRecord<>(
                    writer.prepare(checkpoint, waitCompaction).bytes()));
        }
    }
}
