package forebay;

import java.io.IOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Arrow's own reader of C streams would lose the type of a failure, and an interrupt would not stop it. */
final class StreamReader extends ArrowReader {
    private final BatchStream stream;
    private long bytesRead;

    private StreamReader(BatchStream stream, BufferAllocator allocator) {
        super(allocator);
        this.stream = stream;
    }

    /** Declared to give the superclass, so that verifying a caller loads nothing of Arrow's. */
    static ArrowReader of(BatchStream stream, BufferAllocator allocator) {
        return new StreamReader(stream, allocator);
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        VectorSchemaRoot root = getVectorSchemaRoot();
        root.clear();
        try (Batch batch = new Batch()) {
            if (!stream.nextRows(batch.pointer)) {
                return false;
            }
            Vectors.importRows(allocator, batch.pointer, root);
        }
        root.getFieldVectors().forEach(vector -> bytesRead += vector.getBufferSize());
        return true;
    }

    @Override
    public long bytesRead() {
        return bytesRead;
    }

    @Override
    protected Schema readSchema() {
        return Vectors.schema(stream::exportSchema);
    }

    @Override
    protected void closeReadSource() {
        stream.close();
    }
}
