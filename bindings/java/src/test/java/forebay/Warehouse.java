package forebay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a catalog, and checks that it leaves Arrow's allocator at zero. A row is written as "k v". */
abstract class Warehouse {
    static final Schema COLUMNS = new Schema(
            List.of(Field.nullable("k", new ArrowType.Int(32, true)), Field.nullable("v", new ArrowType.Utf8())));

    @TempDir
    Path directory;

    final BufferAllocator allocator = new RootAllocator();
    Catalog catalog;
    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    @BeforeEach
    void openCatalog() {
        catalog = keep(Catalog.open(Map.of("warehouse", directory.toString())));
    }

    @AfterEach
    void closeAll() throws Exception {
        for (AutoCloseable each : opened) {
            each.close();
        }
        assertEquals(0, allocator.getAllocatedMemory());
        allocator.close();
    }

    /** Closes it when the test ends. */
    <T extends AutoCloseable> T keep(T closeable) {
        opened.push(closeable);
        return closeable;
    }

    static Map<String, String> options(String... pairs) {
        Map<String, String> options = new HashMap<>();
        for (int index = 0; index < pairs.length; index += 2) {
            options.put(pairs[index], pairs[index + 1]);
        }
        return options;
    }

    Table create(String... options) {
        catalog.createTable("default", "t", COLUMNS, options(options), false);
        return open();
    }

    Table open(String... options) {
        return keep(catalog.table("default", "t", options(options)));
    }

    VectorSchemaRoot root(String... rows) {
        return root(COLUMNS, rows);
    }

    /** The columns are integers and strings. */
    VectorSchemaRoot root(Schema columns, String... rows) {
        VectorSchemaRoot root = keep(VectorSchemaRoot.create(columns, allocator));
        for (int row = 0; row < rows.length; row++) {
            for (int column = 0; column < columns.getFields().size(); column++) {
                String cell = rows[row].split(" ")[column];
                FieldVector vector = root.getVector(column);
                if (vector instanceof BaseIntVector) {
                    ((BaseIntVector) vector).setWithPossibleTruncate(row, Long.parseLong(cell));
                } else if (!cell.equals("null")) {
                    ((VarCharVector) vector).setSafe(row, cell.getBytes(UTF_8));
                }
            }
        }
        root.setRowCount(rows.length);
        return root;
    }

    CommitMessage prepare(Table table, String... rows) {
        return prepare(table, root(rows));
    }

    static CommitMessage prepare(Table table, VectorSchemaRoot root) {
        try (Writer writer = table.writer("job")) {
            writer.write(root);
            return writer.prepare(1, false);
        }
    }

    static long commit(Table table, CommitMessage... messages) {
        try (Committer committer = table.committer(UUID.randomUUID().toString())) {
            return committer.commit(1, List.of(messages)).snapshot();
        }
    }

    long insert(Table table, String... rows) {
        return commit(table, prepare(table, rows));
    }

    static List<String> rows(VectorSchemaRoot root) {
        List<String> rows = new ArrayList<>();
        for (int row = 0; row < root.getRowCount(); row++) {
            StringJoiner cells = new StringJoiner(" ");
            for (FieldVector vector : root.getFieldVectors()) {
                cells.add(String.valueOf(vector.getObject(row)));
            }
            rows.add(cells.toString());
        }
        return rows;
    }

    static List<String> rows(ArrowReader reader) throws IOException {
        List<String> rows = new ArrayList<>();
        try (reader) {
            while (reader.loadNextBatch()) {
                rows.addAll(rows(reader.getVectorSchemaRoot()));
            }
        }
        return rows;
    }

    /** In the order of their text. */
    List<String> rows(Table table) throws IOException {
        List<String> rows = rows(keep(table.scan()).read(allocator));
        rows.sort(null);
        return rows;
    }

    static void fails(Class<? extends Throwable> type, String cause, Executable call) {
        String message = assertThrows(type, call).getMessage();
        assertTrue(message.contains(cause), message);
    }
}
