import static java.nio.charset.StandardCharsets.UTF_8;

import forebay.BatchStream;
import forebay.Catalog;
import forebay.CommitMessage;
import forebay.Committer;
import forebay.Follower;
import forebay.Scan;
import forebay.Table;
import forebay.Writer;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.TinyIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Two jobs write to a primary-key table while a consumer follows it. Usage: StreamingTable WAREHOUSE [KEY=VALUE ...]
 */
public final class StreamingTable {
    private static final Schema COLUMNS = new Schema(List.of(
            Field.nullable("dt", new ArrowType.Utf8()),
            Field.nullable("id", new ArrowType.Int(64, true)),
            Field.nullable("content", new ArrowType.Utf8())));
    private static final String[] KINDS = {"+I ", "-U ", "+U ", "-D "};

    private StreamingTable() {}

    public static void main(String[] arguments) throws IOException {
        var options = new HashMap<>(Map.of("type", "paimon", "metastore", "filesystem", "warehouse", arguments[0]));
        for (String pair : List.of(arguments).subList(1, arguments.length)) {
            options.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
        }
        try (BufferAllocator allocator = new RootAllocator();
                Catalog catalog = Catalog.open(options)) {
            catalog.createDatabase("my_db", false);
            // No bucket count is given, so buckets are dynamic.
            var settings = Map.of("primary-key", "dt,id", "partition", "dt", "changelog-producer", "lookup");
            catalog.createTable("my_db", "my_tbl", COLUMNS, settings, false);
            try (Table table = catalog.table("my_db", "my_tbl")) {
                use(table, allocator);
            }
            catalog.dropDatabase("my_db", false, true);
        }
    }

    private static void use(Table table, BufferAllocator allocator) throws IOException {
        runJob(
                table,
                allocator,
                "first-job",
                "20240108,1,apple",
                "20240108,2,banana",
                "20240109,1,cat",
                "20240109,2,dog");
        try (Scan scan = table.scan();
                Follower follower = scan.follow()) {
            System.out.println("A consumer starts with the current rows:");
            printChanges(follower, allocator);

            runJob(table, allocator, "second-job", "20240108,1,hello", "20240109,2,world");
            System.out.println("It follows a second job's updates:");
            printChanges(follower, allocator);

            System.out.println("A scan gives:");
            print(scan.read(allocator));
        }
    }

    private static void runJob(Table table, BufferAllocator allocator, String commitUser, String... rows) {
        try (Writer writer = table.writer(commitUser);
                Committer committer = table.committer(commitUser);
                VectorSchemaRoot root = VectorSchemaRoot.create(COLUMNS, allocator)) {
            for (int row = 0; row < rows.length; row++) {
                String[] cells = rows[row].split(",");
                ((VarCharVector) root.getVector("dt")).setSafe(row, cells[0].getBytes(UTF_8));
                ((BigIntVector) root.getVector("id")).setSafe(row, Long.parseLong(cells[1]));
                ((VarCharVector) root.getVector("content")).setSafe(row, cells[2].getBytes(UTF_8));
            }
            root.setRowCount(rows.length);
            writer.write(root);
            // A real job stores the message with its checkpoint, and commits it again after a restart.
            CommitMessage message = writer.prepare(1, false);
            committer.commit(1, List.of(message));
        }
    }

    private static void printChanges(Follower follower, BufferAllocator allocator) throws IOException {
        for (Optional<BatchStream> changes; (changes = follower.next(Duration.ZERO)).isPresent(); ) {
            print(changes.get().reader(allocator));
        }
    }

    private static void print(ArrowReader reader) throws IOException {
        try (reader) {
            VectorSchemaRoot root = reader.getVectorSchemaRoot();
            TinyIntVector kinds = (TinyIntVector) root.getVector("_ROW_KIND");
            while (reader.loadNextBatch()) {
                for (int row = 0; row < root.getRowCount(); row++) {
                    System.out.println((kinds == null ? "" : KINDS[kinds.get(row)])
                            + root.getVector("dt").getObject(row) + " "
                            + root.getVector("id").getObject(row) + " "
                            + root.getVector("content").getObject(row));
                }
            }
        }
    }
}
