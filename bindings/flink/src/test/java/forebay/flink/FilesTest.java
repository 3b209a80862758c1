package forebay.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Files;
import java.util.Arrays;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Test;

class FilesTest extends Sql {
    private void declare(String name, String columns, String connector, String more) {
        sql("CREATE TEMPORARY TABLE " + name + columns + " WITH ('connector' = '" + connector + "', 'format' = 'csv', "
                + more + ")");
    }

    /** Flink's own connector is the judge. */
    @Test
    void partitionsAndMetadataAreThoseOfTheFilesystemConnector() {
        String columns = " (k INT, size BIGINT METADATA FROM 'file.size' VIRTUAL, v STRING, p STRING,"
                + " name STRING METADATA FROM 'file.name' VIRTUAL,"
                + " changed TIMESTAMP_LTZ(3) METADATA FROM 'file.modification-time' VIRTUAL) PARTITIONED BY (p)";
        String path = "'path' = '" + directory + "'";
        declare("ours", columns, "forebay-files", path);
        declare("theirs", columns, "filesystem", path);
        sql(
                "INSERT INTO theirs VALUES (1, 'a,b', 'x y'), (2, 'c', 'z')",
                "INSERT OVERWRITE ours PARTITION (p = 'z') VALUES (3, 'say \"hi\"'), (4, 'e')");
        assertEquals(3, rows("SELECT * FROM ours").size());
        assertEquals(rows("SELECT * FROM theirs"), rows("SELECT * FROM ours"));
        String query = "SELECT name, k FROM %s WHERE p = 'z' AND size > 0 AND k > 3";
        assertEquals(rows(String.format(query, "theirs")), rows(String.format(query, "ours")));
        fails("csv.field-delimiter", "SELECT * FROM ours /*+ OPTIONS('csv.field-delimeter' = ';') */");
    }

    @Test
    void eachNewFileIsCopiedOnceAcrossASavepoint() throws Exception {
        declare(
                "source",
                " (k INT)",
                "forebay-files",
                "'source.monitor-interval' = '20 ms', 'path' = '" + directory + "/in'");
        declare("sink", " (k INT)", "forebay-files", "'path' = '" + directory + "/out'");
        Files.writeString(Files.createDirectory(directory.resolve("in")).resolve("a"), "1\n2\n");
        streaming();
        JobClient job = start("INSERT INTO sink SELECT * FROM source");
        await(1, () -> files("out/part-*").size());
        set("execution.state-recovery.path", stopWithSavepoint(job));
        Files.writeString(directory.resolve("in/b"), "3\n");
        start("INSERT INTO sink SELECT * FROM source");
        await(2, () -> files("out/part-*").size());
        StringBuilder copied = new StringBuilder();
        for (var file : files("out/part-*")) {
            copied.append(Files.readString(file));
        }
        assertEquals(
                "[1, 2, 3]", Arrays.toString(copied.toString().lines().sorted().toArray()));
    }
}
