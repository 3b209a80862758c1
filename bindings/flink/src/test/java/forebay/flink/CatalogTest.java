package forebay.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import forebay.flink.catalog.ForebayCatalogFactory;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CatalogTest extends Sql {
    @BeforeEach
    void open() {
        useWarehouse(directory);
    }

    @Test
    void databasesAndTables() {
        sql(
                "CREATE DATABASE a",
                "CREATE TABLE a.t (k INT)",
                "CREATE TABLE IF NOT EXISTS a.t (x INT)",
                "ALTER TABLE a.t RENAME TO u");
        expect("SHOW DATABASES", "a", "default");
        expect("SHOW TABLES IN a", "u");
        fails("already exists", "CREATE TABLE a.u (k INT)");
        fails("not empty", "DROP DATABASE a");
        fails("CREATE TEMPORARY TABLE", "CREATE TABLE g (k INT) WITH ('connector' = 'datagen')");
        fails("bucket", "CREATE TABLE g (k INT) WITH ('bucket' = 'many')");
        sql(
                "DROP TABLE a.u",
                "DROP DATABASE a",
                "CREATE CATALOG other WITH ('type' = 'Paimon', 'warehouse' = '" + directory + "')");
        expect("SHOW DATABASES IN other", "default");
    }

    @Test
    void theNamePaimonIsLeftToApachesConnector() throws IOException {
        Files.createFile(Files.createDirectories(directory.resolve("org/apache/paimon/flink"))
                .resolve("FlinkCatalogFactory.class"));
        ClassLoader own = Thread.currentThread().getContextClassLoader();
        try (URLClassLoader loader =
                new URLClassLoader(new URL[] {directory.toUri().toURL()})) {
            Thread.currentThread().setContextClassLoader(loader);
            assertEquals("forebay-paimon", new ForebayCatalogFactory.Lowercase().factoryIdentifier());
        } finally {
            Thread.currentThread().setContextClassLoader(own);
        }
    }

    @Test
    void aDefinitionIsKept() {
        sql(
                "CREATE TABLE t (k INT COMMENT 'the 😀', twice AS k * 2, dt VARCHAR(8), ts TIMESTAMP(3),"
                        + " WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (k, dt) NOT ENFORCED)"
                        + " COMMENT 'about' DISTRIBUTED BY (k) INTO 3 BUCKETS PARTITIONED BY (dt) WITH ('note' = 'x')",
                "ALTER TABLE t ADD v STRING FIRST");
        String shown = rows("SHOW CREATE TABLE t").get(0).replaceAll("\\s+", " ");
        for (String part : List.of(
                "( `v` VARCHAR(2147483647), `k` INT NOT NULL COMMENT 'the 😀', `twice` AS `k` * 2,"
                        + " `dt` VARCHAR(8) NOT NULL,",
                "WATERMARK FOR `ts` AS `ts` - INTERVAL '5' SECOND",
                "PRIMARY KEY (`k`, `dt`)",
                "COMMENT 'about'",
                "PARTITIONED BY (`dt`)",
                "'note' = 'x'",
                "'bucket' = '3'",
                "'bucket-key' = 'k'")) {
            assertTrue(shown.contains(part), shown);
        }
        sql("ALTER TABLE t DROP WATERMARK", "ALTER TABLE t DROP twice", "ALTER TABLE t RESET ('note')");
        expect("SELECT * FROM `t$options`", "bucket, 3", "bucket-key, k");
        sql("ALTER TABLE t RESET ('comment')");
        assertTrue(rows("SHOW CREATE TABLE t").stream().noneMatch(row -> row.contains("'about'")));
    }

    @Test
    void columnsChange() {
        sql(
                "CREATE TABLE t (k INT, a INT, b STRING, r ROW<x INT, y INT>, PRIMARY KEY (k) NOT ENFORCED)",
                "INSERT INTO t VALUES (1, 2, 'b', ROW(3, 4))",
                "ALTER TABLE t MODIFY a BIGINT COMMENT 'wide' AFTER r",
                "ALTER TABLE t MODIFY r ROW<z STRING, x BIGINT>",
                "ALTER TABLE t RENAME b TO c",
                "ALTER TABLE t ADD (d DATE AFTER k, e INT)",
                "ALTER TABLE t DROP e");
        expect("SELECT * FROM t", "1, null, b, +I[null, 3], 2");
        expect("SELECT * FROM t /*+ OPTIONS('scan.snapshot-id' = '1') */", "1, null, b, +I[null, 3], 2");
        fails("does not take", "ALTER TABLE t DROP PRIMARY KEY");
    }

    @Test
    void partitions() {
        sql(
                "CREATE TABLE t (k INT, p STRING, d DATE) PARTITIONED BY (p, d)",
                "INSERT INTO t VALUES (1, 'it''s/\\', DATE '2024-01-08'), (2, 'b', DATE '2024-01-08'), (3, 'b',"
                        + " CAST(NULL AS DATE))");
        expect("SHOW PARTITIONS t", "p=b/d=2024-01-08", "p=b/d=__DEFAULT_PARTITION__", "p=it's/\\/d=2024-01-08");
        sql("ALTER TABLE t DROP PARTITION (p = 'it''s/\\'), PARTITION (p = 'b', d = '__DEFAULT_PARTITION__')");
        expect("SHOW PARTITIONS t PARTITION (d = '2024-01-08')", "p=b/d=2024-01-08");
        expect("SHOW PARTITIONS t", "p=b/d=2024-01-08");
        fails("does not exist", "ALTER TABLE t DROP PARTITION (p = 'z')");
    }

    @Test
    void procedures() throws IOException {
        sql(
                "CREATE TABLE t (k INT, p STRING, PRIMARY KEY (k,"
                        + " p) NOT ENFORCED) PARTITIONED BY (p) WITH ('bucket' = '1')",
                "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
                "CALL sys.create_tag('default.t', 'first')",
                "INSERT INTO t VALUES (3, 'a'), (4, 'b')");
        expect("CALL sys.compact(`table` => 'default.t', partitions => 'p=a')", "Success");
        expect(
                "SELECT `partition`, level > 0, record_count FROM `t$files`",
                "{a}, true, 2",
                "{b}, false, 1",
                "{b}, false, 1");
        expect("CALL sys.expire_snapshots(`table` => 'default.t', retain_max => 1, retain_min => 1)", "2");
        sql("CALL sys.rollback_to(`table` => 'default.t', tag => 'first')");
        expect("SELECT k FROM t", "1", "2");

        Path orphan = Files.createFile(directory.resolve("default.db/t/manifest/manifest-lost"));
        Files.setLastModifiedTime(orphan, FileTime.fromMillis(1_000_000_000_000L));
        expect("CALL sys.remove_orphan_files('default.t', '2001-01-01 00:00:00')", "0");
        expect("CALL sys.remove_orphan_files(`table` => 'default.t', dry_run => true)", "1");
        expect("CALL sys.remove_orphan_files('default.t')", "1");
        assertEquals(List.of(), files("**manifest-lost"));
        fails("sort compaction", "CALL sys.compact('default.t', '', 'zorder', 'k')");
    }
}
