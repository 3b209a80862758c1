package forebay.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SinkTest extends Sql {
    @BeforeEach
    void open() {
        useWarehouse(directory);
        sql("CREATE TEMPORARY TABLE numbers (i INT) WITH"
                + " ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '1',"
                + " 'fields.i.end' = '20000',"
                + " 'number-of-rows' = '20000', 'rows-per-second' = '1000000')");
    }

    /** Flink's own answer to the query is the judge. */
    @Test
    void everyTypeComesBack() {
        String query =
                "SELECT i, CASE WHEN i % 5 > 0 THEN i % 3 = 0 END a, CAST(i % 100 - 50 AS TINYINT) b,"
                        + " CAST(-i AS SMALLINT) c,"
                        + " NULLIF(i, 9000) * 10000000000 d, CAST(i / 8e0 AS FLOAT) e, i / 7e0 f,"
                        + " CAST(-i * 1.25 AS DECIMAL(10, 2)) g,"
                        + " CAST((i - 100) * 1.25 AS DECIMAL(20, 2)) g2,"
                        + " CAST(-i * CAST('12345678901234567890.123' AS DECIMAL(23, 3)) AS DECIMAL(38, 3)) h,"
                        + " REPEAT('😀é', i % 4) j, CAST('ab' AS CHAR(3)) k,"
                        + " CASE WHEN i % 7 > 0 THEN CAST(CAST(i AS STRING) AS BYTES) END l,"
                        + " DATE '1969-12-31' m, TIME '01:02:03' n,"
                        + " TIMESTAMP '1969-12-31 23:59:59.123456789' o, TIMESTAMP '1901-01-02 03:04:05.123456' p,"
                        + " CAST(TIMESTAMP '2024-01-08 00:00:00.120' AS TIMESTAMP_LTZ(3)) q, ARRAY[ARRAY[x'01',"
                        + " x'0203'], NULL] r,"
                        + " CASE WHEN i % 3 > 0 THEN MAP['k', NULLIF(i, 5)] END s,"
                        + " CASE WHEN i % 2 > 0 THEN w END u"
                        + " FROM (SELECT i, CAST((i, ARRAY['x', NULL]) AS ROW<x INT NOT NULL,"
                        + " y ARRAY<STRING>>) w FROM numbers)";
        sql("CREATE TABLE t AS " + query);
        assertEquals(rows(query), rows("SELECT * FROM t"));
        sql("CREATE TABLE bags AS SELECT COLLECT(i % 2) bag FROM numbers");
        expect("SELECT * FROM bags", "{0=10000, 1=10000}");
    }

    @Test
    void aBatchJobWritesEveryKindOfBucketInOneCommit() {
        set("parallelism.default", 3);
        String columns = " (k INT, p INT, v BIGINT, PRIMARY KEY (%s) NOT ENFORCED) PARTITIONED BY (p) WITH (%s)";
        sql(
                "CREATE TABLE fixed" + String.format(columns, "k, p", "'bucket' = '5', 'sink.parallelism' = '2'"),
                "CREATE TABLE dyn" + String.format(columns, "k, p", "'dynamic-bucket.target-row-num' = '100'"),
                "CREATE TABLE moving" + String.format(columns, "k", "'bucket' = '-1'"),
                "CREATE TABLE plain (k INT, p INT, v BIGINT) PARTITIONED BY (p)");
        String rows = " SELECT i % 1000, i % 2, i % 1000 FROM numbers;";
        sql("EXECUTE STATEMENT SET BEGIN INSERT INTO fixed" + rows + "INSERT INTO dyn" + rows
                + "INSERT INTO moving SELECT i % 1000, i % 3, i % 1000 FROM numbers; INSERT INTO plain" + rows
                + " END");
        String summary =
                "SELECT '%s', COUNT(*), SUM(v), (SELECT COUNT(*) FROM `%1$s$snapshots` WHERE commit_kind ="
                        + " 'APPEND') FROM %1$s";
        List<String> tables = List.of("dyn", "fixed", "moving", "plain");
        expect(
                String.join(
                        " UNION ALL ",
                        tables.stream()
                                .map(name -> String.format(summary, name))
                                .toArray(String[]::new)),
                "dyn, 1000, 499500, 1",
                "fixed, 1000, 499500, 1",
                "moving, 1000, 499500, 1",
                "plain, 20000, 9990000, 1");
    }

    @Test
    void aChangelogIsAppliedAndCounted() {
        sql("CREATE TABLE t (k INT, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)", "CREATE TABLE log (k INT, n BIGINT)");
        set("execution.runtime-mode", "streaming");
        set("parallelism.default", 2);
        set("forebay.memory", "300 mb");
        // Keys 0 to 2 pass the condition and then fail it, which deletes them.
        String counts =
                "SELECT i % 7, COUNT(*) FROM numbers WHERE i % 7 < 3 OR i < 70 GROUP BY i % 7 HAVING COUNT(*) < 100";
        sql("INSERT INTO t " + counts);
        assertEquals(300L << 20, Gauges.LATEST.get("memory_budget_bytes").getValue());
        assertTrue((Long) Gauges.LATEST.get("rows_written").getValue() > 300);
        fails("doesn't support consuming update", "INSERT INTO log " + counts);
        batch();
        expect("SELECT * FROM t", "3, 10", "4, 10", "5, 10", "6, 10");
    }

    @Test
    void retractionsReachATableThatAggregates() {
        sql("CREATE TABLE t (k INT, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)"
                + " WITH ('merge-engine' = 'aggregation', 'fields.n.aggregate-function' = 'sum')");
        streaming();
        String insert = "INSERT INTO t SELECT g % 2, n FROM (SELECT i % 10 g, COUNT(*) n FROM numbers GROUP BY i % 10)";
        set("table.exec.sink.require-on-conflict", false);
        fails("upsert-materialize", insert);
        set("table.exec.sink.upsert-materialize", "NONE");
        sql(insert);
        batch();
        expect("SELECT * FROM t", "0, 10000", "1, 10000");
    }

    /** Flink lets values have more digits or characters than their types say. */
    @Test
    void generatedValuesAreTaken() throws IOException {
        sql(
                "CREATE TABLE t (a TIME(0), b TIMESTAMP(0), c TIMESTAMP_LTZ(4), d CHAR(2), e VARCHAR(2), f BINARY(2),"
                        + " g MAP<STRING, ARRAY<DECIMAL(20, 2)>>, h ROW<x DOUBLE, y TIMESTAMP(7)>)",
                "CREATE TEMPORARY TABLE random WITH ('connector' = 'datagen', 'number-of-rows' = '100') LIKE t",
                "INSERT INTO t SELECT * FROM random UNION ALL SELECT LOCALTIME, b, c, d, e, f, g, h FROM random");
        Path file = Files.writeString(directory.resolve("longer.csv"), "123\n");
        sql(
                "CREATE TABLE short (e VARCHAR(2))",
                "CREATE TEMPORARY TABLE longer WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '" + file
                        + "') LIKE short");
        String longer = "INSERT INTO short SELECT * FROM longer";
        fails("column 'e'", longer);
        set("table.exec.sink.type-length-enforcer", "TRIM_PAD");
        sql(longer);
        expect("SELECT * FROM short", "12");
        expect("SELECT COUNT(*), MAX(EXTRACT(MILLISECOND FROM b) % 1000) FROM t", "200, 0");
    }

    @Test
    void overwrites() {
        sql(
                "CREATE TABLE t (k INT, p STRING, PRIMARY KEY (k, p) NOT ENFORCED) PARTITIONED BY (p)",
                "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')",
                "INSERT OVERWRITE t PARTITION (p = 'a') VALUES (4)");
        streaming();
        sql("INSERT OVERWRITE t VALUES (5, 'b')");
        batch();
        expect("SELECT * FROM t", "3, c", "4, a", "5, b");
        sql(
                "INSERT OVERWRITE t /*+ OPTIONS('dynamic-partition-overwrite' = 'false') */ SELECT k + 1,"
                        + " p FROM t WHERE p = 'c'");
        expect("SELECT * FROM t", "4, c");
        sql("TRUNCATE TABLE t");
        expect("SHOW PARTITIONS t");
    }

    @Test
    void aSinkStartsFromASavepointThatHasNothingOfIt() throws Exception {
        sql("CREATE TABLE events (i INT)", "CREATE TABLE t (i INT)", "INSERT INTO events VALUES (1)");
        streaming();
        String copy = "INSERT INTO t /*+ OPTIONS('sink.operator-uid.suffix' = '%s') */ SELECT * FROM events";
        JobClient job = start(String.format(copy, "old"));
        CloseableIterator<Row> copied = sql("SELECT * FROM t").collect();
        expect(copied, "+I[1]");
        String savepoint = stopWithSavepoint(job);
        sql("INSERT INTO events VALUES (2)");
        set("execution.state-recovery.path", savepoint);
        set("execution.state-recovery.ignore-unclaimed-state", true);
        start(String.format(copy, "new"));
        expect(copied, "+I[2]");
    }

    @Test
    void settingsThatWouldBreakExactlyOnceAreRefused() {
        sql("CREATE TABLE t (i INT)", "CREATE TEMPORARY TABLE endless (i INT) WITH ('connector' = 'datagen')");
        String insert = "INSERT INTO t SELECT * FROM endless";
        set("execution.runtime-mode", "streaming");
        fails("execution.checkpointing.interval", insert);
        streaming();
        fails("bounded input", "INSERT OVERWRITE t SELECT * FROM endless");
        fails("system table", "INSERT INTO `t$options` VALUES ('a', 'b')");
        environment().getConfig().set("execution.checkpointing.checkpoints-after-tasks-finish", "false");
        fails("checkpoints-after-tasks-finish", "INSERT INTO t VALUES (1)");
        set("execution.checkpointing.unaligned.enabled", true);
        fails("unaligned", insert);
        set("execution.checkpointing.mode", "AT_LEAST_ONCE");
        fails("at-least-once", insert);
    }
}
