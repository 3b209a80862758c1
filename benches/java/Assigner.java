import java.lang.reflect.Constructor;
import java.util.Arrays;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;

/** Picks dynamic buckets for one writer. Writers own whole partitions, so each acts as the only assigner. */
final class Assigner {
    private static final int NO_BUCKET_LIMIT = -1;

    private final RowPartitionKeyExtractor keys;
    private final HashBucketAssigner buckets;

    Assigner(FileStoreTable table, String commitUser) throws ReflectiveOperationException {
        Object[] arguments = {
            table.snapshotManager(),
            commitUser,
            table.store().newIndexFileHandler(),
            1, // channels
            1, // assigners
            0, // this assigner
            table.coreOptions().dynamicBucketTargetRowNum(),
            NO_BUCKET_LIMIT
        };
        // Paimon 0.9 lacks the last parameter.
        Constructor<?> constructor = HashBucketAssigner.class.getConstructors()[0];
        this.buckets =
                (HashBucketAssigner) constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()));
        this.keys = new RowPartitionKeyExtractor(table.schema());
    }

    int assign(InternalRow row) {
        return buckets.assign(keys.partition(row), keys.trimmedPrimaryKey(row).hashCode());
    }

    void prepareCommit(long checkpoint) {
        buckets.prepareCommit(checkpoint);
    }
}
