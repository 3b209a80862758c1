package forebay.peer;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.DataTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.StreamTableScan;
import org.apache.paimon.types.RowType;

/** Batch and stream reads. Rows come back as changes, with their kind. */
final class Reads {
    private Reads() {}

    /** `where` holds [column, operator, value] conditions, which are pushed down to the plan and to the readers. */
    static Map<String, Object> scan(Table table, JsonNode where) throws IOException {
        ReadBuilder builder = table.newReadBuilder();
        List<Predicate> conditions = new ArrayList<>();
        where.forEach(condition -> conditions.add(predicate(table.rowType(), condition)));
        if (!conditions.isEmpty()) {
            builder = builder.withFilter(conditions);
        }
        List<Split> splits = builder.newScan().plan().splits();
        int files =
                splits.stream().mapToInt(split -> split instanceof DataSplit data ? data.dataFiles().size() : 0).sum();
        RecordReader<InternalRow> reader = builder.newRead().executeFilter().createReader(splits);
        return Map.of("changes", changes(reader, table.rowType()), "files", files);
    }

    private static Predicate predicate(RowType type, JsonNode condition) {
        PredicateBuilder builder = new PredicateBuilder(type);
        int column = type.getFieldIndex(condition.get(0).asText());
        Object value = Values.decode(condition.get(2), type.getTypeAt(column));
        return switch (condition.get(1).asText()) {
            case "=" -> builder.equal(column, value);
            case "<>" -> builder.notEqual(column, value);
            case "<" -> builder.lessThan(column, value);
            case "<=" -> builder.lessOrEqual(column, value);
            case ">" -> builder.greaterThan(column, value);
            case ">=" -> builder.greaterOrEqual(column, value);
            case "IS NULL" -> builder.isNull(column);
            case "IS NOT NULL" -> builder.isNotNull(column);
            default -> throw new IllegalArgumentException("unknown operator in " + condition);
        };
    }

    static List<Object> changes(RecordReader<InternalRow> reader, RowType type) throws IOException {
        List<Object> changes = new ArrayList<>();
        reader.forEachRemaining(row -> changes.add(Values.encodeChange(row, type)));
        return changes;
    }

    static final class Follower {
        private final DataTable table;
        private final ReadBuilder builder;
        private final StreamTableScan scan;

        Follower(DataTable table) {
            this.table = table;
            builder = table.newReadBuilder();
            scan = builder.newStreamScan();
        }

        void acknowledge() {
            scan.notifyCheckpointComplete(scan.checkpoint());
        }

        /** [snapshot, changes] for each snapshot with changes, up to the latest. */
        List<Object> drain() throws IOException {
            List<Object> snapshots = new ArrayList<>();
            Long latest = table.snapshotManager().latestSnapshotId();
            while (latest != null && (scan.checkpoint() == null || scan.checkpoint() <= latest)) {
                List<Object> changes = changes(builder.newRead().createReader(scan.plan()), table.rowType());
                if (!changes.isEmpty()) {
                    snapshots.add(List.of(scan.checkpoint() - 1, changes));
                }
            }
            return snapshots;
        }
    }
}
