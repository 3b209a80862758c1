package forebay.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SourceTest extends Sql {
    private static final String KEYED = " (k INT, v STRING, PRIMARY KEY (k) NOT ENFORCED)";

    @BeforeEach
    void open() {
        useWarehouse(directory);
    }

    private String plan(String query) {
        String plan = rows("EXPLAIN CHANGELOG_MODE " + query).get(0);
        return plan.substring(plan.indexOf("== Optimized Physical"), plan.indexOf("== Optimized Execution"));
    }

    @Test
    void pushedConditionsMeanWhatFlinkMeans() {
        String values = "(VALUES (1, 'a_b', TRUE, 1.5, DATE '2024-01-08', TIMESTAMP '2024-01-08 08:00:00.001'),"
                + " (2, 'it''s', FALSE, -2.5, DATE '2024-01-09', TIMESTAMP '2024-01-08 08:00:00.002'),"
                + " (3, CAST(NULL AS STRING), CAST(NULL AS BOOLEAN), CAST(NULL AS DECIMAL(2, 1)), CAST(NULL AS DATE),"
                + " CAST(NULL AS TIMESTAMP(3)))) AS given (k, s, b, d, dt, ts)";
        sql(
                "CREATE TEMPORARY VIEW truth AS SELECT *, CAST(ts AS TIMESTAMP_LTZ(3)) ltz FROM " + values,
                "CREATE TABLE t AS SELECT * FROM truth");
        String evens = IntStream.range(0, 19).mapToObj(k -> "" + 2 * k).collect(Collectors.joining(", "));
        List<String> pushed = List.of(
                "2 < k",
                "k IN (" + evens + ")",
                "s <> 'it''s'",
                "s LIKE 'a%'",
                "NOT b",
                "b OR s IS NULL",
                "d > -2.5",
                "dt BETWEEN DATE '2024-01-09' AND DATE '2025-01-01'",
                "ts <= TIMESTAMP '2024-01-08 08:00:00.001'",
                "ltz > CAST(TIMESTAMP '2024-01-08 08:00:00.001' AS TIMESTAMP_LTZ(3))");
        pushed.forEach(condition ->
                assertFalse(plan("SELECT k FROM t WHERE " + condition).contains("where="), condition));
        List<String> kept = List.of("s LIKE 'a_b'", "k + 1 = 2 AND b", "k > 1.5");
        String all = Stream.concat(pushed.stream(), kept.stream())
                .map(condition -> "SELECT '" + condition.replace("'", "") + "', k FROM TABLE_NAME WHERE " + condition)
                .collect(Collectors.joining(" UNION ALL "));
        assertEquals(rows(all.replace("TABLE_NAME", "truth")), rows(all.replace("TABLE_NAME", "t")));
    }

    @Test
    void partitionsColumnsAndLimitsArePushedDown() throws Exception {
        sql(
                "CREATE TABLE t (k INT, v STRING, p STRING) PARTITIONED BY (p)",
                "INSERT INTO t VALUES (1, 'x', 'a'), (1, 'y', 'a'), (3, 'z', 'b')");
        expect("SELECT COUNT(*) FROM t", "3");
        for (Path file : files("**/p=b/**.parquet")) {
            Files.delete(file);
        }
        String query = "SELECT k FROM t WHERE p = 'a' LIMIT 1";
        assertTrue(plan(query).matches("(?s).*project=\\[k].*limit=\\[1].*"), plan(query));
        expect(query, "1");
        fails("p=b", "SELECT * FROM t");
    }

    @Test
    void timeTravelAndIncrementalReads() {
        sql("CREATE TABLE t" + KEYED, "INSERT INTO t VALUES (1, 'a')");
        String then = LocalDateTime.now(ZoneId.of("Asia/Shanghai"))
                .toString()
                .replace('T', ' ')
                .substring(0, 23);
        sql("INSERT INTO t VALUES (1, 'b'), (2, 'c')", "ALTER TABLE t ADD w INT");
        expect("SELECT * FROM t FOR SYSTEM_TIME AS OF TIMESTAMP '" + then + "'", "1, a");
        streaming();
        expect(
                "SELECT * FROM `t$audit_log` /*+ OPTIONS('incremental-between' = '1,2') */",
                "+I, 1, b, null",
                "+I, 2, c, null");
    }

    @Test
    void eachProducerHasItsChangelogMode() {
        sql(
                "CREATE TABLE none_t" + KEYED,
                "CREATE TABLE log (k INT, v STRING)",
                "CREATE TABLE first_t" + KEYED
                        + " WITH ('merge-engine' = 'first-row', 'changelog-producer' = 'lookup')");
        streaming();
        assertTrue(plan("SELECT * FROM none_t").contains("ChangelogNormalize"));
        for (String table : List.of("log", "first_t")) {
            assertTrue(plan("SELECT * FROM " + table).contains("changelogMode=[I]"), table);
        }
        for (String producer : List.of("input", "lookup", "full-compaction")) {
            sql("CREATE TABLE `" + producer + "`" + KEYED + " WITH ('changelog-producer' = '" + producer + "')");
            String plan = plan("SELECT v, COUNT(*) FROM `" + producer + "` GROUP BY v");
            assertTrue(plan.matches("(?s).*TableSourceScan.*\\[I,UB,UA,D].*") && !plan.contains("Normalize"), plan);
        }

        sql("INSERT INTO none_t VALUES (1, 'a'), (2, 'b')");
        CloseableIterator<Row> changes =
                sql("SELECT k FROM none_t WHERE v = 'a'").collect();
        expect(changes, "+I[1]");
        sql("INSERT INTO none_t VALUES (1, 'b')");
        assertTrue(changes.next().toString().matches("-[UD]\\[1]"));
    }

    @Test
    void aTableThatMergesIsFollowedOnlyWithAChangelog() {
        streaming();
        sql("CREATE TABLE facts (k INT, seen AS PROCTIME())");
        for (String engine : List.of("partial-update", "aggregation", "first-row")) {
            String table = "t_" + engine.replace('-', '_');
            sql("CREATE TABLE " + table + KEYED + " WITH ('merge-engine' = '" + engine + "')");
            fails("'changelog-producer' = 'lookup'", "SELECT * FROM " + table);
            String join = "SELECT v FROM facts f JOIN " + table + " FOR SYSTEM_TIME AS OF f.seen d ON f.k = d.k";
            assertTrue(plan(join).contains("LookupJoin"), engine);
        }
        sql("CREATE TABLE moving (k INT, p INT, PRIMARY KEY (k) NOT ENFORCED) PARTITIONED BY (p)");
        fails("between partitions", "SELECT * FROM moving");
    }

    @Test
    void aConsumerGoesOnWhereItStopped() throws Exception {
        sql("CREATE TABLE t (k INT)");
        streaming();
        sql("INSERT INTO t VALUES (1)");
        String query = "SELECT * FROM t /*+ OPTIONS('consumer-id' = 'c') */";
        CloseableIterator<Row> changes = sql(query).collect();
        expect(changes, "+I[1]");
        Path stored = directory.resolve("default.db/t/consumer/consumer-c");
        await(true, () -> Files.exists(stored));
        changes.close();
        sql("INSERT INTO t VALUES (2)");
        expect(sql(query).collect(), "+I[2]");
    }

    @Test
    void lookupJoins() {
        sql(
                "CREATE TABLE dim (k INT, v STRING, city STRING,"
                        + " PRIMARY KEY (k) NOT ENFORCED) WITH ('continuous.discovery-interval' = '0 s')",
                "CREATE TABLE facts (k INT, city STRING, seen AS PROCTIME())");
        streaming();
        sql(
                "INSERT INTO dim VALUES (1, 'a', 'Oslo'), (2, 'b', 'Oslo'), (3, 'c', 'Rome')",
                "INSERT INTO facts VALUES (1, 'Oslo'), (3, 'Oslo'), (9, 'Rome'), (CAST(NULL AS INT),"
                        + " CAST(NULL AS STRING))");
        String join = "SELECT '%s', f.k, d.v FROM facts f LEFT JOIN dim %s FOR SYSTEM_TIME AS OF f.seen d ON %s";
        CloseableIterator<Row> joined = sql(String.join(
                        " UNION ALL ",
                        String.format(join, "K", "", "f.k = d.k"),
                        String.format(
                                join,
                                "B",
                                "/*+ OPTIONS('lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '9') */",
                                "f.k = d.k AND f.city = d.city"),
                        String.format(join, "C", "", "f.city = d.city")))
                .collect();
        expect(
                joined,
                "+I[K, 1, a]",
                "+I[K, 3, c]",
                "+I[K, 9, null]",
                "+I[K, null, null]",
                "+I[B, 1, a]",
                "+I[B, 3, null]",
                "+I[B, 9, null]",
                "+I[B, null, null]",
                "+I[C, 1, a]",
                "+I[C, 1, b]",
                "+I[C, 3, a]",
                "+I[C, 3, b]",
                "+I[C, 9, c]",
                "+I[C, null, null]");
        sql("INSERT INTO dim VALUES (1, 'new', 'Bern')", "INSERT INTO facts VALUES (1, 'Bern')");
        expect(joined, "+I[K, 1, new]", "+I[B, 1, new]", "+I[C, 1, new]");
    }
}
