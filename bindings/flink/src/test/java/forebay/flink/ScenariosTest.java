package forebay.flink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertTrue;

import forebay.Fakes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Runs the scripts of examples/flink and the guide's snippets, changing only their options. */
class ScenariosTest extends Sql {
    private static Fakes fakes;

    @BeforeAll
    static void startFakes() throws IOException {
        fakes = new Fakes("oss", "maxcompute");
    }

    @AfterAll
    static void stopFakes() throws IOException {
        fakes.close();
    }

    private List<String> example(String name, Map<String, String> options) throws IOException {
        set("execution.runtime-mode", "streaming");
        // Alibaba's endpoints name their region, and the fake's does not.
        set("fs.oss.region", fakes.options.get("fs.oss.region"));
        return statements(Files.readString(Path.of("examples/flink", name)), options);
    }

    /** Gives the rows of the last query. */
    private List<String> run(List<String> statements) {
        List<String> rows = List.of();
        for (String statement : statements) {
            if (statement.startsWith("SELECT")) {
                rows = rows(statement);
            } else {
                sql(statement);
            }
        }
        return rows;
    }

    @Test
    void aStreamingLakeTable() throws Exception {
        List<String> script = example("streaming_table.sql", Map.of("warehouse", directory.toString()));
        int consumerAt = script.indexOf("INSERT INTO consumer SELECT * FROM my_db.my_tbl");
        run(script.subList(0, consumerAt));

        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        PrintStream out = System.out;
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            JobClient consumer = start(script.get(consumerAt));
            await(4L, () -> printed.toString(UTF_8).lines().count());
            assertEquals(
                    List.of("20240108, 1, hello", "20240108, 2, banana", "20240109, 1, cat", "20240109, 2, world"),
                    run(script.subList(consumerAt + 1, script.size())));
            await(8L, () -> printed.toString(UTF_8).lines().count());
            cancel(consumer);
        } finally {
            System.setOut(out);
        }
        assertEquals(
                List.of(
                        "+I[20240108, 1, apple]",
                        "+I[20240108, 2, banana]",
                        "+I[20240109, 1, cat]",
                        "+I[20240109, 2, dog]",
                        "-U[20240108, 1, apple]",
                        "+U[20240108, 1, hello]",
                        "-U[20240109, 2, dog]",
                        "+U[20240109, 2, world]"),
                printed.toString(UTF_8).lines().collect(Collectors.toList()));

        sql("USE CATALOG default_catalog", "DROP CATALOG lake");
        assertFalse(files("**.parquet").isEmpty());
        sql(script.get(0), "DROP DATABASE lake.my_db CASCADE");
        assertEquals(List.of(), files("my_db.db"));
    }

    @Test
    void aTableThatMaxComputeCanQuery() throws Exception {
        Map<String, String> options = new HashMap<>(fakes.options);
        options.put("warehouse", "oss://lake/warehouse");
        List<String> shown = new ArrayList<>();
        inspect = job -> shown.add(job.getStreamingPlanAsJSON());
        List<String> script = example("maxcompute.sql", options);
        assertEquals(List.of("2023-04-21, 1, AAA", "2023-04-21, 2, BBB"), run(script));
        assertEquals("test_tbl id,data dt 2023-04-21,2023-04-22", fakes.maxComputeTables());

        shown.addAll(rows("SHOW CREATE TABLE test_tbl"));
        shown.addAll(rows("EXPLAIN JSON_EXECUTION_PLAN INSERT INTO test_tbl SELECT * FROM test_tbl"));
        shown.add(fails("nothing", "SELECT * FROM test_tbl /*+ OPTIONS('scan.tag-name' = 'nothing') */"));
        shown.add(fails("ftp", script.get(0).replace("lake WITH", "other WITH").replace("oss://", "ftp://")));
        for (String key : List.of("maxcompute.accesskey", "fs.oss.accessKeySecret")) {
            assertFalse(String.join("", shown).contains(options.get(key)), key);
        }
    }

    @Test
    void plainFilesAreCopiedBetweenBuckets() throws IOException {
        List<String> script = example("plain_files.sql", fakes.options);
        int copyAt = script.size() - 1;
        run(script.subList(0, copyAt));
        sql(
                "CREATE TEMPORARY TABLE given (`file.name` STRING) WITH"
                        + " ('connector' = 'forebay-files', 'path' = 'oss://srcbucket/dir', 'format' = 'parquet')",
                "INSERT INTO given VALUES ('report')",
                script.get(copyAt));
        assertLinesMatch(List.of("report, /dir/part-.*"), rows("SELECT * FROM target_table"));
    }

    @Test
    void theGuidesSnippets() throws IOException {
        String script = Pattern.compile("(?s)```sql\n(.*?)```")
                .matcher(Files.readString(Path.of("docs/flink.md")))
                .results()
                .map(snippet -> snippet.group(1))
                .collect(Collectors.joining());
        Map<String, String> options = Map.of("warehouse", directory + "/warehouse", "path", directory + "/files");
        assertTrue(run(statements(script, options)).size() > 0);
    }
}
