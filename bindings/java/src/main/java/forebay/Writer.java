package forebay;

import java.io.IOException;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * Turns batches into files, and those into commit messages. Calls on it take turns. It holds the buffers of the rows
 * that it has not flushed, so close it before their allocator. Closing it drops the rows that are in no message.
 *
 * <p>Columns match the table's by name. An optional int8 column {@code _ROW_KIND} holds 0 for +I, 1 for -U, 2 for +U
 * and 3 for -D.
 */
public final class Writer extends Handle {
    /** The last root's schema, exported, because that costs more than exporting a few rows. */
    private static final class Layout {
        Object schema;
        Batch exported;

        void forget() {
            if (exported != null) {
                exported.close();
            }
            schema = exported = null;
        }
    }

    private final Layout layout;

    Writer(long pointer, Cancel cancel) {
        this(pointer, cancel, new Layout());
    }

    private Writer(long pointer, Cancel cancel, Layout layout) {
        super(
                pointer,
                writer -> {
                    Native.writerFree(writer);
                    layout.forget();
                },
                cancel);
        this.layout = layout;
    }

    /**
     * Takes the root's rows with no copy. The root is left empty, with new buffers as large as those that it last
     * allocated, so filling it again cannot change what was written. If the write fails, the root keeps its rows.
     */
    public void write(VectorSchemaRoot root) {
        share(root, null);
        Vectors.renew(root);
    }

    /** Writes all of the reader's remaining batches with no copy. The reader must not reuse their buffers. */
    public void write(ArrowReader reader) throws IOException {
        while (reader.loadNextBatch()) {
            share(reader.getVectorSchemaRoot(), reader);
            reader.getVectorSchemaRoot().clear();
        }
    }

    /** Takes the batch's rows, whatever the outcome. */
    public void write(Batch rows) {
        rows.use(batch -> run(writer -> Native.writerWrite(writer, batch, Native.batchSchema(batch))));
    }

    private synchronized void share(VectorSchemaRoot root, ArrowReader dictionaries) {
        run(writer -> {
            if (!root.getSchema().equals(layout.schema)) {
                layout.forget();
                layout.exported = new Batch();
                Vectors.exportSchema(root, dictionaries, layout.exported.schemaAddress());
                layout.schema = root.getSchema();
            }
            Vectors.exportRows(root, dictionaries, layout.exported.arrayAddress());
            Native.writerWrite(writer, layout.exported.arrayAddress(), layout.exported.schemaAddress());
        });
    }

    /**
     * Flushes, and gives a message for all rows since the last call, to be committed under this checkpoint or a later
     * one. With {@code waitCompaction} it waits until no compaction is due, as at the end of input.
     */
    public CommitMessage prepare(long checkpoint, boolean waitCompaction) {
        return new CommitMessage(call(writer -> Native.writerPrepare(writer, checkpoint, waitCompaction)));
    }
}
