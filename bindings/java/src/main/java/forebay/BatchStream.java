package forebay;

import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;

/** The batches of a read. One that has failed fails again, and never reports an end. */
public final class BatchStream extends Handle {
    BatchStream(Cancel cancel) {
        super(Native.streamNew(), Native::streamFree, cancel);
    }

    /** The next batch, for the caller to close, or null at the end. */
    public Batch next() {
        Batch batch = filled(new Batch(), out -> {
            if (nextRows(out)) {
                exportSchema(Native.batchSchema(out));
            }
        });
        if (Native.batchRows(batch.pointer) > 0) {
            return batch;
        }
        batch.close();
        return null;
    }

    /** The remaining batches as Arrow Java's vectors, with no copy. The reader owns this stream. */
    public ArrowReader reader(BufferAllocator allocator) {
        return StreamReader.of(this, allocator);
    }

    boolean nextRows(long out) {
        return call(stream -> Native.streamNext(stream, out));
    }

    void exportSchema(long out) {
        run(stream -> Native.streamSchema(stream, out));
    }
}
