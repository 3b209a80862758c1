import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.StreamTableScan;

/** Scans, key queries and changelog reads, cut into pieces that any thread can take. */
final class Reads {
    interface Piece {
        RecordReader<InternalRow> open() throws IOException;
    }

    private Reads() {}

    /** A piece for each key, or if {@code keys} is null for each split of the table. */
    static List<Piece> plan(FileStoreTable table, List<Long> keys, Map<String, Long> below) {
        if (keys == null) {
            ReadBuilder builder = table.newReadBuilder();
            PredicateBuilder tests = new PredicateBuilder(table.rowType());
            below.forEach((name, bound) -> builder.withFilter(tests.lessThan(tests.indexOf(name), bound)));
            return pieces(builder, builder.newScan().plan().splits());
        }
        int column = table.rowType().getFieldIndex(table.primaryKeys().get(0));
        List<Piece> queries = new ArrayList<>();
        for (Long key : keys) {
            queries.add(() -> {
                ReadBuilder builder =
                        table.newReadBuilder().withFilter(new PredicateBuilder(table.rowType()).equal(column, key));
                return builder.newRead().executeFilter().createReader(builder.newScan().plan());
            });
        }
        return queries;
    }

    static List<Piece> planChangelog(FileStoreTable table) {
        ReadBuilder builder = table.copy(Map.of("scan.snapshot-id", "1")).newReadBuilder();
        StreamTableScan scan = builder.newStreamScan();
        long latest = table.snapshotManager().latestSnapshotId();
        List<Split> splits = new ArrayList<>();
        do {
            splits.addAll(scan.plan().splits());
        } while (scan.checkpoint() <= latest);
        return pieces(builder, splits);
    }

    /** Steps through the rows without touching their fields. */
    static long count(List<Piece> pieces, Threads threads) throws Exception {
        Queue<Piece> queue = new ConcurrentLinkedQueue<>(pieces);
        List<Long> counts = threads.onEach(thread -> {
            long rows = 0;
            for (Piece piece = queue.poll(); piece != null; piece = queue.poll()) {
                rows += count(piece);
            }
            return rows;
        });
        return counts.stream().mapToLong(Long::longValue).sum();
    }

    private static long count(Piece piece) throws IOException {
        long rows = 0;
        try (RecordReader<InternalRow> reader = piece.open()) {
            for (var batch = reader.readBatch(); batch != null; batch = reader.readBatch()) {
                while (batch.next() != null) {
                    rows++;
                }
                batch.releaseBatch();
            }
        }
        return rows;
    }

    private static List<Piece> pieces(ReadBuilder builder, List<Split> splits) {
        return splits.stream().<Piece>map(split -> () -> builder.newRead().executeFilter().createReader(split)).toList();
    }
}
