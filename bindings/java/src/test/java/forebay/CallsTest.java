package forebay;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import forebay.Filter.Op;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;

/** Each call reaches its function of forebay.h with its arguments in their places. */
class CallsTest extends Warehouse {
    @SuppressWarnings("unchecked")
    private static <T> T sent(T value) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(value);
        return (T) new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    }

    @Test
    void enumsFollowTheHeader() throws IOException {
        String header = Files.readString(Path.of("include/forebay.h"));
        Map.of("OP", Op.values(), "VALUE", Filter.Value.values(), "CHANGE", Change.Kind.values())
                .forEach((family, all) -> {
                    var declared = Pattern.compile("#define FOREBAY_" + family + "_(\\w+ \\d+)")
                            .matcher(header)
                            .results();
                    assertEquals(
                            declared.map(match -> match.group(1)).collect(Collectors.toList()),
                            Arrays.stream(all)
                                    .map(value -> value + " " + value.ordinal())
                                    .collect(Collectors.toList()));
                });
        for (Class<?> type : ForebayException.class.getClasses()) {
            String name =
                    type.getSimpleName().replaceAll("(?<=.)(?=[A-Z])", "_").toUpperCase();
            var code = Pattern.compile("#define FOREBAY_" + name + " (\\d+)")
                    .matcher(header)
                    .results()
                    .findFirst();
            assertEquals(
                    type,
                    ForebayException.of(Integer.parseInt(code.orElseThrow().group(1)), "")
                            .getClass());
        }
    }

    @Test
    void databasesAndTables() {
        catalog.createDatabase("a", false);
        catalog.createDatabase("a", true);
        fails(ForebayException.Exists.class, "'a'", () -> catalog.createDatabase("a", false));
        catalog.renameDatabase("a", "b");
        assertEquals(List.of("b", "default"), catalog.databases());
        assertTrue(create("comment", "of things").describe().contains("of things"));
        catalog.renameTable("default", "t", "b", "u");
        assertEquals(List.of("u"), catalog.tables("b"));
        fails(ForebayException.Invalid.class, "'b'", () -> catalog.dropDatabase("b", true, false));
        catalog.dropTable("b", "u", false);
        catalog.dropDatabase("b", false, false);
        fails(ForebayException.NotFound.class, "default.t", this::open);
    }

    @Test
    void schemaChanges() throws IOException {
        insert(create(), "1 a");
        catalog.alterTable(
                "default",
                "t",
                List.of(
                        Change.addColumn(List.of("r"), "ROW<x INT, y INT>"),
                        Change.dropColumn(List.of("r", "x")),
                        Change.renameColumn(List.of("v"), "w"),
                        Change.moveAfter(List.of("w"), null),
                        Change.moveBefore(List.of("r"), "k"),
                        Change.type(List.of("k"), "BIGINT"),
                        Change.option("alter-column-null-to-not-null.disabled", "false"),
                        Change.nullable(List.of("k"), false),
                        Change.comment(List.of("k"), "the key"),
                        Change.defaultValue(List.of("w"), "none")));
        Field key = open().schema().findField("k");
        assertEquals(Map.of("paimon.type", "BIGINT NOT NULL", "paimon.comment", "the key"), key.getMetadata());
        assertEquals(List.of("a null 1"), rows(open()));
    }

    @Test
    void commitsOverwritesAndAborts() throws Exception {
        Table table = create("partition", "k");
        Committer committer = keep(table.committer("job"));
        List<CommitMessage> first = List.of(
                sent(prepare(table, "1 a")),
                new CommitMessage(prepare(table, "2 b").bytes()));
        assertTrue(committer.commit(1, first, Map.of("watermark", "5")).applied());
        assertFalse(committer.commit(1, first).applied());
        assertEquals(
                2,
                committer
                        .overwrite(2, List.of(prepare(table, "2 c")), Map.of("k", "2"), Map.of())
                        .snapshot());
        List<CommitMessage> dropped = List.of(prepare(table, "3 d"));
        committer.abort(dropped);
        fails(ForebayException.NotFound.class, "", () -> committer.commit(3, dropped));
        assertEquals(List.of("1 a", "2 c"), rows(table));
        assertEquals(List.of("1 a", "2 b"), rows(open("scan.watermark", "5")));
    }

    @Test
    void rowsAreRoutedPackedAndAssigned() throws IOException {
        Table table = create("primary-key", "k", "dynamic-bucket.target-row-num", "5");
        String[] rows = IntStream.range(10, 50).mapToObj(k -> k + " v" + k).toArray(String[]::new);
        assertTrue(table.needsAssigner());
        List<Writer> writers = List.of(keep(table.writer("job")), keep(table.writer("job")), keep(table.writer("job")));
        Batch input = keep(Batch.take(root(rows)));
        byte[][] parts = input.pack(table.routeToAssigners(input, 2), 2);
        for (int index = 0; index < 2; index++) {
            Batch assigned = keep(keep(table.assigner(index, 2)).assign(keep(Batch.unpack(parts[index]))));
            byte[][] routed = assigned.pack(table.routeToWriters(assigned, 3), 3);
            for (int writer = 0; writer < 3; writer++) {
                writers.get(writer).write(keep(Batch.unpack(routed[writer])));
            }
        }
        commit(table, writers.stream().map(writer -> writer.prepare(1, true)).toArray(CommitMessage[]::new));
        assertEquals(List.of(rows), rows(table));

        byte[][] whole = input.pack(new int[40], 2);
        assertNull(whole[1]);
        assertEquals(List.of(rows), rows(keep(keep(Batch.unpack(whole[0])).toRoot(allocator))));
        fails(ForebayException.Invalid.class, "40 rows", () -> input.pack(new int[3], 2));
        fails(ForebayException.Invalid.class, "no target 1", () -> input.pack(table.routeToAssigners(input, 2), 1));
        fails(ForebayException.Invalid.class, "malformed", () -> Batch.unpack(Arrays.copyOf(whole[0], 500)));
    }

    @Test
    void scansAndSplits() throws Exception {
        Table table = create("partition", "k");
        insert(table, "1 a", "2 b", "2 c", "2 null", "3 d");
        Filter filter = Filter.and(List.of(
                Filter.or(List.of(Filter.in("k", List.of(2, 7L)), Filter.compare("k", Op.GT, 9.5))),
                Filter.not(Filter.isNull("v"))));
        Scan scan = keep(table.scan()).select(List.of("v")).where(sent(filter));
        Plan plan = scan.plan();
        Split split = sent(plan.splits().get(0));
        assertEquals(
                "1 1 k=2 0 1 3",
                plan.snapshot() + " " + plan.splits().size() + " " + split.partition() + " " + split.bucket() + " "
                        + split.fileCount() + " " + split.rowCount());
        assertTrue(split.fileBytes() > 100);
        assertEquals(List.of("b", "c"), rows(scan.read(allocator, List.of(split))));
        assertEquals(List.of("c"), rows(scan.where("v > 'b'").read(allocator)));
        assertEquals(
                List.of("", ""),
                rows(keep(table.scan()).select(List.of()).limit(2).read(allocator)));
        fails(ForebayException.Invalid.class, "java.lang.Object", () -> Filter.compare("k", Op.EQ, new Object()));
    }

    @Test
    void lookupsAndCounts() throws IOException {
        Table table = create("primary-key", "k");
        insert(table, "1 a", "2 b", "3 c");
        Scan scan = keep(table.scan()).where("v <> 'b'");
        Batch keys = keep(Batch.take(root("3 null", "9 null", "2 null", "1 null")));
        assertEquals(
                List.of("3 c 0", "1 a 3"),
                rows(keep(scan.lookup(Map.of())).find(keys).reader(allocator)));
        assertEquals(2, scan.count());
    }

    @Test
    void followersAndConsumers() throws IOException {
        Table table = create();
        insert(table, "1 a");
        Scan scan = keep(open("consumer-id", "c", "scan.bounded.watermark", "1").scan());
        Follower follower = keep(scan.follow());
        assertEquals(
                List.of("1 a 0"),
                rows(follower.next(Duration.ZERO).orElseThrow().reader(allocator)));
        assertTrue(follower.next(Duration.ofMillis(1)).isEmpty() && !follower.hasEnded());
        follower.acknowledge(follower.position());
        insert(table, "2 b");
        Follower restored = keep(scan.follow(follower.position()));
        assertEquals(follower.position(), keep(scan.follow(follower.save())).position());
        assertEquals(
                List.of("2 b 0"),
                rows(scan.read(
                        allocator,
                        restored.nextPlan(Duration.ZERO).orElseThrow().splits())));
        assertEquals(2, restored.snapshot());
        keep(table.committer("job")).commit(1, List.of(), Map.of("watermark", "2"));
        assertTrue(restored.nextPlan(Duration.ZERO).isEmpty() && restored.hasEnded());

        table.resetConsumer("d", 1);
        table.deleteConsumer("c");
        assertEquals(List.of("d"), table.consumers());
    }

    @Test
    void tagsBranchesAndRollback() throws IOException {
        Table table = create();
        insert(table, "1 a");
        insert(table, "2 b");
        table.createTag("first", Map.of("snapshot", "1"));
        table.renameTag("first", "one");
        table.createTag("two", Map.of());
        table.deleteTag("two");
        assertEquals(List.of("one"), table.tags());
        assertEquals(List.of(), table.expireTags());
        table.createBranch("b", Map.of("tag", "one"));
        insert(open("branch", "b"), "3 c");
        assertEquals(List.of("b"), table.branches());
        table.fastForward("b");
        table.deleteBranch("b");
        insert(open(), "4 d");
        table.rollback(2);
        assertEquals(List.of("1 a", "3 c"), rows(open()));
        table.rollbackToTag("one");
        assertEquals(List.of("1 a"), rows(open()));
    }

    @Test
    void upkeep() throws IOException {
        Table table = create("partition", "v", "bucket", "1", "bucket-key", "k");
        insert(table, "1 2001-01-01", "2 2999-01-01", "3 2999-01-02");
        insert(table, "4 2999-01-01");
        table.compact(Map.of("where", "v = '2999-01-01'"));
        assertEquals(List.of("v=2001-01-01"), table.expirePartitions(Map.of("partition.expiration-time", "1 d")));
        table.dropPartitions("v = '2999-01-02'");
        table.rescale(2, Map.of());
        assertEquals(List.of("2 2999-01-01", "4 2999-01-01"), rows(open()));
        assertEquals(5, table.expire(Map.of("snapshot.num-retained.min", "1", "snapshot.num-retained.max", "1")));
        Path orphan = Files.createFile(directory.resolve("default.db/t/manifest/manifest-lost"));
        Files.setLastModifiedTime(orphan, FileTime.fromMillis(0));
        assertTrue(table.removeOrphans(Map.of()).get(0).endsWith("manifest-lost"));
        assertEquals(List.of(), table.check(Map.of("all", "true")));
        open().truncate();
        assertEquals(List.of(), rows(open()));
    }
}
