package forebay.peer;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.apache.paimon.crosspartition.GlobalIndexAssigner;
import org.apache.paimon.crosspartition.IndexBootstrap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableWriteImpl;

/** Paimon's index of whole keys in front of a writer. Release 0.9 keeps it in RocksDB, and so cannot run it here. */
final class CrossPartition {
    private final ExecutorService executor = Executors.newSingleThreadExecutor();
    private final GlobalIndexAssigner assigner;

    CrossPartition(FileStoreTable table, TableWriteImpl<?> write, IOManager io) throws Exception {
        assigner = new GlobalIndexAssigner(table);
        BiConsumer<InternalRow, Integer> sink = (row, bucket) -> {
            try {
                write.write(row, bucket);
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        };
        GlobalIndexAssigner.class
                .getMethod("open", long.class, ExecutorService.class, IOManager.class, int.class, int.class, BiConsumer.class)
                .invoke(assigner, 0L, executor, io, 1, 0, sink);
        var keys = new IndexBootstrap(table).bootstrap(1, 0).toCloseableIterator();
        while (keys.hasNext()) {
            assigner.bootstrapKey(keys.next());
        }
        keys.close();
        assigner.endBoostrap(false);
    }

    static boolean isNeeded(FileStoreTable table) {
        return table.schema().crossPartitionUpdate() && table.coreOptions().bucket() == -1;
    }

    void write(InternalRow row) throws Exception {
        assigner.processInput(row);
    }

    void close() throws Exception {
        assigner.close();
        executor.shutdown();
    }
}
