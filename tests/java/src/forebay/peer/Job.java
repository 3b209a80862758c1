package forebay.peer;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.paimon.CoreOptions.ChangelogProducer;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.SimpleHashBucketAssigner;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;
import org.apache.paimon.table.sink.SinkRecord;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.RowKind;

/** A writer and a committer that stay open over checkpoints, set up as Paimon's Flink sink sets them up. */
final class Job {
    private final FileStoreTable table;
    private final TableWriteImpl<?> write;
    private final TableCommitImpl commit;
    private final RowPartitionKeyExtractor keys;
    /** Null unless buckets are dynamic. */
    private final BucketAssigner assigner;
    /** Null unless a key may move between partitions. */
    private final CrossPartition places;
    /** Whether the table's changelog comes from full compactions, which the sink must ask for. */
    private final boolean compactsEachCheckpoint;

    private final Set<Bucket> written = new HashSet<>();

    private record Bucket(BinaryRow partition, int number) {}

    /** `overwrite` names the partitions that commits replace, or is null for a job that adds rows. */
    Job(FileStoreTable table, String user, Map<String, String> overwrite, IOManager io) throws Exception {
        this.table = table;
        write = table.newWrite(user).withIOManager(io).withIgnorePreviousFiles(overwrite != null);
        commit = table.newCommit(user).withOverwrite(overwrite).ignoreEmptyCommit(true);
        compactsEachCheckpoint = table.coreOptions().changelogProducer() == ChangelogProducer.FULL_COMPACTION
                && !table.coreOptions().writeOnly();
        keys = new RowPartitionKeyExtractor(table.schema());
        assigner = table.bucketMode() == BucketMode.HASH_DYNAMIC ? newAssigner(table, user, overwrite != null) : null;
        places = CrossPartition.isNeeded(table) ? new CrossPartition(table, write, io) : null;
    }

    private static BucketAssigner newAssigner(FileStoreTable table, String user, boolean overwrite) throws Exception {
        long rows = table.coreOptions().dynamicBucketTargetRowNum();
        if (overwrite) {
            return Compat.newAssigner(SimpleHashBucketAssigner.class, 1, 0, rows);
        }
        var index = table.store().newIndexFileHandler();
        return Compat.newAssigner(HashBucketAssigner.class, table.snapshotManager(), user, index, 1, 1, 0, rows);
    }

    void write(JsonNode changes) throws Exception {
        for (JsonNode change : changes) {
            GenericRow row = Values.decodeRow(change.get(1), table.rowType());
            row.setRowKind(RowKind.fromShortString(change.get(0).asText()));
            if (places != null) {
                places.write(row);
                continue;
            }
            SinkRecord record = assigner == null
                    ? write.writeAndReturn(row)
                    : write.writeAndReturn(
                            row, assigner.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode()));
            if (record != null && compactsEachCheckpoint) {
                written.add(new Bucket(record.partition().copy(), record.bucket()));
            }
        }
    }

    void compactFully() throws Exception {
        Set<Bucket> buckets = new HashSet<>();
        for (ManifestEntry entry : table.store().newScan().plan().files()) {
            buckets.add(new Bucket(entry.partition(), entry.bucket()));
        }
        compactFully(buckets);
    }

    private void compactFully(Set<Bucket> buckets) throws Exception {
        for (Bucket bucket : buckets) {
            write.compact(bucket.partition(), bucket.number(), true);
        }
    }

    void commit(long checkpoint, boolean waitCompaction, Long watermark) throws Exception {
        if (assigner != null) {
            assigner.prepareCommit(checkpoint);
        }
        boolean wait = waitCompaction || table.coreOptions().prepareCommitWaitCompaction();
        if (compactsEachCheckpoint) {
            compactFully(written);
            written.clear();
        }
        ManifestCommittable committable = new ManifestCommittable(checkpoint, watermark);
        write.prepareCommit(wait || compactsEachCheckpoint, checkpoint).forEach(committable::addFileCommittable);
        commit.commit(committable);
    }

    void close() throws Exception {
        if (places != null) {
            places.close();
        }
        write.close();
        commit.close();
    }
}
