package forebay;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** What the binding adds to forebay.h: ownership, exceptions, interrupts, logging and loading. */
class HandlesTest extends Warehouse {
    @Test
    void aClosedHandleThrows() throws IOException {
        Table table = create("primary-key", "k");
        Engine engine = new Engine(Map.of());
        Catalog other = engine.catalog(Map.of("warehouse", directory.toString()));
        Table second = other.table("default", "t");
        Scan scan = table.scan();
        Cancel cancel = new Cancel();
        Writer writer = table.writer("job");
        Committer committer = table.committer("job");
        Assigner assigner = table.assigner(0, 1);
        Follower follower = scan.follow();
        BatchStream stream = scan.stream();
        Batch batch = Batch.take(root("1 a"));
        Map<Handle, Executable> uses = Map.of(
                engine,
                engine::counters,
                other,
                other::databases,
                second,
                second::scan,
                scan,
                scan::plan,
                cancel,
                () -> table.withCancel(cancel),
                writer,
                () -> writer.write(root("1 a")),
                committer,
                () -> committer.commit(1, List.of()),
                assigner,
                () -> assigner.assign(keep(new Batch())),
                follower,
                follower::position,
                stream,
                stream::next);
        uses.keySet().forEach(Handle::close);
        uses.forEach((handle, use) -> {
            fails(IllegalStateException.class, handle.getClass().getSimpleName() + " is closed", use);
            fails(IllegalStateException.class, "is closed", handle::close);
        });

        Writer open = keep(table.writer("job"));
        open.write(batch);
        fails(ForebayException.Invalid.class, "released", () -> open.write(batch));
        batch.close();
        fails(IllegalStateException.class, "Batch is closed", () -> open.write(batch));
        ArrowReader reader = keep(table.scan()).read(allocator);
        reader.close();
        fails(IllegalStateException.class, "is closed", reader::loadNextBatch);
    }

    @Test
    void aReaderOutlivesWhatMadeIt() throws IOException {
        insert(create(), "1 a");
        ArrowReader reader;
        try (Engine engine = new Engine(Map.of());
                Catalog other = engine.catalog(Map.of("warehouse", directory.toString()));
                Table table = other.table("default", "t");
                Scan scan = table.scan()) {
            reader = scan.read(allocator);
        }
        assertEquals(List.of("1 a"), rows(reader));
    }

    @Test
    void badArgumentsThrowAndChangeNothing() {
        create("note", "kept");
        fails(ForebayException.Invalid.class, "NULL", () -> catalog.createDatabase(null, false));
        fails(ForebayException.Invalid.class, "U+0000", () -> catalog.dropTable("default", "t\0x", false));
        fails(ForebayException.Invalid.class, "NULL", () -> new Engine(options("threads", null)));
        fails(
                ForebayException.Invalid.class,
                "surrogate",
                () -> catalog.alterTable("default", "t", List.of(Change.option("note", "\ud83d"))));
        fails(ForebayException.Invalid.class, "-1", () -> keep(open().scan()).limit(-1));
        fails(ForebayException.Invalid.class, "-1", () -> open().routeToWriters(keep(Batch.take(root("1 a"))), -1));
        assertTrue(open().describe().contains("kept"));
    }

    @Test
    void aFailedReaderKeepsThrowingItsCause() throws IOException {
        Table table = create();
        insert(table, "1 a");
        try (Stream<Path> files = Files.list(directory.resolve("default.db/t/bucket-0"))) {
            Path file = files.findFirst().orElseThrow();
            Files.write(file, new byte[(int) Files.size(file)]);
        }
        ArrowReader reader = keep(keep(table.scan()).read(allocator));
        fails(ForebayException.Corrupt.class, ".parquet", reader::loadNextBatch);
        fails(ForebayException.Corrupt.class, ".parquet", reader::loadNextBatch);
    }

    /** Runs {@code stop} once another thread is waiting in the follower. Gives whether that thread ends interrupted. */
    private static boolean waitUntil(Follower follower, Consumer<Thread> stop) throws Exception {
        FutureTask<Boolean> wait = new FutureTask<>(() -> {
            assertThrows(ForebayException.Cancelled.class, () -> follower.next(Duration.ofDays(1)));
            return Thread.interrupted();
        });
        Thread thread = new Thread(wait);
        thread.start();
        while (Arrays.stream(thread.getStackTrace())
                .noneMatch(frame -> frame.getMethodName().equals("followerNext"))) {
            assertFalse(wait.isDone());
        }
        stop.accept(thread);
        return wait.get();
    }

    @Test
    void anInterruptCancelsTheCallAndSparesTheTable() throws Exception {
        Table table = create();
        assertTrue(waitUntil(keep(keep(table.scan()).follow()), Thread::interrupt));
        insert(table, "1 a");
        insert(table, "2 b");
        Thread.currentThread().interrupt();
        assertThrows(ForebayException.Cancelled.class, () -> table.compact(Map.of()));
        assertTrue(Thread.interrupted());
        assertEquals(List.of("1 a", "2 b"), rows(table));
    }

    @Test
    void aHandleMayBeClosedDuringACall() throws Exception {
        Cancel cancel = keep(new Cancel());
        Follower follower = keep(keep(create().withCancel(cancel)).scan()).follow();
        assertFalse(waitUntil(follower, thread -> {
            follower.close();
            cancel.trigger();
        }));
    }

    @Test
    void logsReachSlf4jAndCountersCount() {
        create();
        List<String> lines = new ArrayList<>();
        Logger logger = Logger.getLogger("forebay");
        logger.setLevel(Level.INFO);
        logger.setFilter(line -> !lines.add(line.getLevel() + " " + line.getMessage()));
        try (Engine engine = new Engine(Map.of("memory", "64 mb"))) {
            insert(
                    keep(keep(engine.catalog(Map.of("warehouse", directory.toString())))
                            .table("default", "t")),
                    "1 a");
            assertTrue(engine.counters().stream()
                    .anyMatch(each -> each.name().equals("rows_written") && each.value() == 1 && !each.isGauge()));
        } finally {
            logger.setFilter(null);
        }
        assertTrue(lines.stream().anyMatch(line -> line.matches("INFO .*snapshot 1.*")), lines::toString);
    }

    @Test
    void theJarLoadsUnderAnotherClassLoaderWithNoArrow() throws Throwable {
        create();
        URL[] jars = Stream.of(Catalog.class, org.slf4j.Logger.class, org.slf4j.jul.JULServiceProvider.class)
                .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                .toArray(URL[]::new);
        try (URLClassLoader loader = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader())) {
            Class<?> type = loader.loadClass("forebay.Engine");
            assertNotSame(Engine.class, type);
            Object engine = type.getConstructor(Map.class).newInstance(Map.of());
            var counters =
                    MethodHandles.publicLookup().findVirtual(type, "counters", MethodType.methodType(List.class));
            assertFalse(((List<?>) counters.invoke(engine)).isEmpty());
            ((AutoCloseable) engine).close();
        }
        assertEquals(List.of("t"), catalog.tables("default"));
    }
}
