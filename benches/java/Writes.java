import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.paimon.CoreOptions.ChangelogProducer;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;

/** A writer on each thread, and one commit of all their messages for each checkpoint. */
final class Writes {
    private final Threads threads;
    private final List<StreamTableWrite> writers = new ArrayList<>();
    private final StreamTableCommit committer;
    private final String commitUser;

    private Writes(FileStoreTable table, Warehouse warehouse, Threads threads) {
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        for (int i = 0; i < threads.count(); i++) {
            StreamTableWrite writer = builder.newWrite();
            writer.withIOManager(warehouse.spill());
            writers.add(writer);
        }
        this.threads = threads;
        this.committer = builder.newCommit();
        this.commitUser = builder.commitUser();
    }

    static void write(Warehouse warehouse, Input input, Threads threads) throws Exception {
        FileStoreTable table = warehouse.table();
        Writes writes = new Writes(table, warehouse, threads);
        boolean dynamic = table.bucketMode() == BucketMode.HASH_DYNAMIC;
        List<Assigner> assigners = threads.onEach(thread -> dynamic ? new Assigner(table, writes.commitUser) : null);
        // The changelog and the deletion vectors come from compaction, and belong to the checkpoint that caused them.
        boolean compactsFully = table.coreOptions().changelogProducer() == ChangelogProducer.FULL_COMPACTION;
        boolean alwaysWait = table.coreOptions().needLookup() || compactsFully;

        int count = input.checkpoints().size();
        for (int i = 0; i < count; i++) {
            int checkpoint = i;
            writes.commit(checkpoint, thread -> {
                StreamTableWrite writer = writes.writers.get(thread);
                Assigner assigner = assigners.get(thread);
                for (Input.Share share : input.checkpoints().get(checkpoint)) {
                    if (share.writer() == thread) {
                        writeShare(writer, assigner, share);
                        if (compactsFully) {
                            writer.compact(BinaryRow.EMPTY_ROW, share.bucket(), true);
                        }
                    }
                }
                if (assigner != null) {
                    assigner.prepareCommit(checkpoint);
                }
                return writer.prepareCommit(alwaysWait || checkpoint == count - 1, checkpoint);
            });
        }
        writes.close();
    }

    /** For tables with fixed buckets. */
    static void compact(Warehouse warehouse, Threads threads) throws Exception {
        FileStoreTable table = warehouse.table().copy(Map.of("write-only", "false"));
        Writes writes = new Writes(table, warehouse, threads);
        List<BinaryRow> partitions = table.newReadBuilder().newScan().listPartitions();
        writes.commit(0, thread -> {
            StreamTableWrite writer = writes.writers.get(thread);
            for (BinaryRow partition : partitions) {
                for (int bucket = thread; bucket < table.coreOptions().bucket(); bucket += threads.count()) {
                    writer.compact(partition, bucket, true);
                }
            }
            return writer.prepareCommit(true, 0);
        });
        writes.close();
    }

    private static void writeShare(StreamTableWrite writer, Assigner assigner, Input.Share share) throws Exception {
        for (InternalRow row : share.rows()) {
            if (assigner != null) {
                writer.write(row, assigner.assign(row));
            } else if (share.bucket() != Input.NO_BUCKET) {
                writer.write(row, share.bucket());
            } else {
                writer.write(row);
            }
        }
    }

    private void commit(long checkpoint, Threads.Task<List<CommitMessage>> prepare) throws Exception {
        List<CommitMessage> messages = new ArrayList<>();
        threads.onEach(prepare).forEach(messages::addAll);
        committer.commit(checkpoint, messages);
    }

    private void close() throws Exception {
        for (StreamTableWrite writer : writers) {
            writer.close();
        }
        committer.close();
    }
}
