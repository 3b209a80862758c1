import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryRowWriter;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.query.LocalTableQuery;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.utils.IteratorRecordReader;

/** Key lookups as Paimon's lookup join makes them, in a table of fixed buckets with one BIGINT key. */
final class Lookups {
    private Lookups() {}

    /** A piece for each bucket, so that no two threads build the same lookup file. */
    static List<Reads.Piece> plan(Warehouse warehouse, List<Long> keys) throws Exception {
        FileStoreTable table = warehouse.table();
        int count = table.coreOptions().bucket();
        List<List<Long>> routed = new ArrayList<>();
        List<Reads.Piece> pieces = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int bucket = i;
            routed.add(new ArrayList<>());
            pieces.add(() -> open(table, warehouse, bucket, routed.get(bucket)));
        }
        BinaryRow row = new BinaryRow(1);
        BinaryRowWriter writer = new BinaryRowWriter(row);
        for (Long key : keys) {
            writer.reset();
            writer.writeLong(0, key);
            writer.complete();
            routed.get(Math.abs(row.hashCode() % count)).add(key);
        }
        return pieces;
    }

    private static IteratorRecordReader<InternalRow> open(
            FileStoreTable table, Warehouse warehouse, int bucket, List<Long> keys) {
        List<DataFileMeta> files = new ArrayList<>();
        for (DataSplit split : table.newSnapshotReader().withBucket(bucket).read().dataSplits()) {
            files.addAll(split.dataFiles());
        }
        LocalTableQuery query = table.newLocalTableQuery().withIOManager(warehouse.spill());
        query.refreshFiles(BinaryRow.EMPTY_ROW, bucket, List.of(), files);
        var rows = keys.stream().map(key -> find(query, bucket, key)).filter(Objects::nonNull);
        return new IteratorRecordReader<>(rows.iterator()) {
            @Override
            public void close() throws IOException {
                query.close();
            }
        };
    }

    private static InternalRow find(LocalTableQuery query, int bucket, long key) {
        try {
            return query.lookup(BinaryRow.EMPTY_ROW, bucket, GenericRow.of(key));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
