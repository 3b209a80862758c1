package forebay.peer;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.stats.SimpleStats;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;

/** What the manifests say of each live data file, beside the rows that the file holds. */
final class DataFiles {
    private DataFiles() {}

    static List<Object> describe(FileStoreTable table) throws Exception {
        List<Object> files = new ArrayList<>();
        for (ManifestEntry entry : table.store().newScan().plan().files()) {
            files.add(describe(table, entry));
        }
        return files;
    }

    private static Map<String, Object> describe(FileStoreTable table, ManifestEntry entry) throws Exception {
        DataFileMeta file = entry.file();
        RowType keyType = new RowType(table.schema().trimmedPrimaryKeysFields());
        Path schemaFile = new Path(table.location(), "schema/schema-" + file.schemaId());
        RowType fileType = TableSchema.fromJson(table.fileIO().readFileUtf8(schemaFile)).logicalRowType();
        List<String> statsColumns = Compat.valueStatsColumns(file);
        String directory = table.store().pathFactory().bucketPath(entry.partition(), entry.bucket()).toString();

        Map<String, Object> result = new LinkedHashMap<>();
        result.put("path", directory + "/" + file.fileName());
        result.put("size", file.fileSize());
        result.put("partition", Values.encodeRow(entry.partition(), table.schema().logicalPartitionType()));
        result.put("bucket", entry.bucket());
        result.put("level", file.level());
        result.put("row_count", file.rowCount());
        result.put("delete_count", file.deleteRowCount().orElse(null));
        result.put("min_key", Values.encodeRow(file.minKey(), keyType));
        result.put("max_key", Values.encodeRow(file.maxKey(), keyType));
        result.put("key_stats", stats(file.keyStats(), keyType));
        result.put("value_stats", stats(file.valueStats(), project(fileType, statsColumns)));

        // A streaming split is read as it is stored: unmerged, and with its deletes.
        DataSplit split =
                DataSplit.builder()
                        .withSnapshot(table.snapshotManager().latestSnapshotId())
                        .withPartition(entry.partition())
                        .withBucket(entry.bucket())
                        .withBucketPath(directory)
                        .withDataFiles(List.of(file))
                        .isStreaming(true)
                        .build();
        List<Object> changes = new ArrayList<>();
        Set<Integer> hashedBuckets = new TreeSet<>();
        RowKeyExtractor extractor = table.bucketMode() == BucketMode.HASH_FIXED ? table.createRowKeyExtractor() : null;
        table.newRead().createReader(split).forEachRemaining(row -> {
            changes.add(Values.encodeChange(row, table.rowType()));
            if (extractor != null) {
                extractor.setRecord(row);
                hashedBuckets.add(extractor.bucket());
            }
        });
        result.put("changes", changes);
        result.put("hashed_buckets", hashedBuckets);
        return result;
    }

    private static RowType project(RowType type, List<String> names) {
        if (names == null) {
            return type;
        }
        return new RowType(names.stream().map(name -> type.getFields().get(type.getFieldIndex(name))).toList());
    }

    /** [minimum, maximum, null count] by column name. */
    private static Map<String, Object> stats(SimpleStats stats, RowType type) {
        List<Object> minimums = Values.encodeRow(stats.minValues(), type);
        List<Object> maximums = Values.encodeRow(stats.maxValues(), type);
        List<Object> nullCounts = Values.encodeArray(stats.nullCounts(), DataTypes.BIGINT());
        Map<String, Object> columns = new LinkedHashMap<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            Object[] column = {minimums.get(i), maximums.get(i), nullCounts.get(i)};
            columns.put(type.getFieldNames().get(i), column);
        }
        return columns;
    }
}
