package forebay;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;

import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class CloudTest extends Warehouse {
    private static Fakes fakes;

    @BeforeAll
    static void startFakes() throws IOException {
        fakes = new Fakes("oss", "maxcompute");
    }

    @AfterAll
    static void stopFakes() throws IOException {
        fakes.close();
    }

    @Test
    void aTableThatMaxComputeCanQuery() throws IOException {
        Map<String, String> options = new HashMap<>(fakes.options);
        options.put("warehouse", "oss://lake/warehouse");
        Catalog lake = keep(Catalog.open(options));
        Schema columns =
                new Schema(List.of(text("dt"), Field.nullable("id", new ArrowType.Int(64, true)), text("data")));
        lake.createTable("default", "test_tbl", columns, Map.of("primary-key", "dt,id", "partition", "dt"), false);
        Table table = keep(lake.table("default", "test_tbl"));
        commit(
                table,
                prepare(
                        table,
                        root(columns, "2023-04-21 1 AAA", "2023-04-21 2 BBB", "2023-04-22 1 CCC", "2023-04-22 2 DDD")));
        assertEquals("test_tbl id,data dt 2023-04-21,2023-04-22", fakes.maxComputeTables());
        Scan scan = keep(table.scan()).where("dt = '2023-04-21'");
        assertEquals(1, scan.plan().splits().size());
        assertEquals(List.of("2023-04-21 1 AAA", "2023-04-21 2 BBB"), rows(scan.read(allocator)));
    }

    @Test
    void plainFilesAreCopiedBetweenBuckets() throws IOException {
        Engine engine = keep(new Engine(Map.of()));
        Map<String, String> options = storeOptions();
        options.putAll(Map.of("format", "parquet", "path", "oss://srcbucket/dir/"));
        Schema stored = new Schema(List.of(text("file.name")));
        Table given = keep(engine.files(stored, options));
        commit(given, prepare(given, root(stored, "report")));

        options.put("metadata-columns", "path=file.path");
        Table source = keep(engine.files(options));
        options.remove("metadata-columns");
        options.put("path", "oss://destbucket/test/");
        Schema columns = new Schema(List.of(text("name"), text("path")));
        Table sink = keep(engine.files(columns, options));
        ArrowReader reader = keep(keep(source.scan()).read(allocator));
        reader.loadNextBatch();
        VectorSchemaRoot read = reader.getVectorSchemaRoot();
        commit(sink, prepare(sink, new VectorSchemaRoot(columns, read.getFieldVectors(), read.getRowCount())));
        assertLinesMatch(List.of("report /dir/part-.*"), rows(sink));
    }

    private static Field text(String name) {
        return Field.nullable(name, new ArrowType.Utf8());
    }

    private static Map<String, String> storeOptions() {
        Map<String, String> options = new HashMap<>(fakes.options);
        options.keySet().removeIf(key -> !key.startsWith("fs.oss."));
        return options;
    }

    @Test
    void credentialsComeFromJava() throws IOException {
        Map<String, String> options = storeOptions();
        Credentials key = new Credentials(
                options.remove("fs.oss.accessKeyId"),
                options.remove("fs.oss.accessKeySecret"),
                "",
                Instant.now().plusSeconds(3600));
        Set<String> asked = ConcurrentHashMap.newKeySet();
        Engine engine = keep(new Engine(Map.of()));
        engine.setCredentials(resource -> {
            asked.add(resource);
            if (!resource.equals("oss://lake")) {
                throw new IOException("no key");
            }
            return Optional.of(key);
        });
        fails(ForebayException.Denied.class, "oss://srcbucket", () -> engine.table("oss://srcbucket/t", options));
        options.put("warehouse", "oss://lake/asked");
        catalog = keep(engine.catalog(options));
        insert(create(), "1 a");
        assertEquals(List.of("1 a"), rows(keep(engine.table("oss://lake/asked/default.db/t", options))));
        assertEquals(Set.of("oss://lake", "oss://srcbucket"), asked);
    }
}
