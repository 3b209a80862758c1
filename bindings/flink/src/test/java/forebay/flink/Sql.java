package forebay.flink;

import static org.apache.flink.core.execution.SavepointFormatType.CANONICAL;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs statements as the SQL client does, on the shared cluster. A row is written as Flink prints it: +I[1, a]. */
@Timeout(600)
public abstract class Sql {
    private static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)'");

    @TempDir
    protected Path directory;

    protected Consumer<StreamGraph> inspect = job -> {};
    private final Map<String, String> settings = new HashMap<>(Map.of(
            "execution.target", "shared",
            "execution.runtime-mode", "batch",
            "parallelism.default", "1",
            "execution.buffer-timeout.interval", "5 ms",
            "table.local-time-zone", "Asia/Shanghai",
            "restart-strategy.type", "none",
            "table.dml-sync", "true"));
    /** What a new environment must repeat. Flink's own API fixes the mode when one is made. */
    private final List<String> session = new ArrayList<>();

    private final List<TableEnvironment> environments = new ArrayList<>();
    private final Set<JobClient> jobs = new LinkedHashSet<>();
    private TableEnvironment current;

    @AfterEach
    void endSession() throws Exception {
        for (JobClient job : jobs) {
            cancel(job);
        }
        for (TableEnvironment environment : environments) {
            Stream.of(environment.listCatalogs())
                    .forEach(name -> environment.getCatalog(name).orElseThrow().close());
        }
    }

    protected static void cancel(JobClient job) throws Exception {
        job.cancel().exceptionally(ended -> null).join();
        job.getJobExecutionResult().exceptionally(cancelled -> null).join();
    }

    protected String cancelWithSavepoint(JobClient job) throws Exception {
        String path = Cluster.MINI
                .triggerSavepoint(job.getJobID(), directory.toString(), true, CANONICAL)
                .get();
        cancel(job);
        return path;
    }

    protected String stopWithSavepoint(JobClient job) throws Exception {
        return job.stopWithSavepoint(false, directory.toString(), CANONICAL).get();
    }

    protected void set(String key, Object value) {
        settings.put(key, value.toString());
        current = null;
    }

    protected void streaming() {
        set("execution.runtime-mode", "streaming");
        set("execution.checkpointing.interval", "100 ms");
    }

    protected void batch() {
        set("execution.runtime-mode", "batch");
    }

    protected void useWarehouse(Path warehouse) {
        sql("CREATE CATALOG lake WITH ('type' = 'forebay', 'warehouse' = '" + warehouse + "')", "USE CATALOG lake");
    }

    protected TableEnvironment environment() {
        if (current == null) {
            Configuration config = Configuration.fromMap(settings);
            var streams = new StreamExecutionEnvironment(new Cluster(job -> inspect.accept(job)), config, null);
            current = StreamTableEnvironment.create(
                    streams,
                    EnvironmentSettings.newInstance().withConfiguration(config).build());
            environments.add(current);
            session.forEach(current::executeSql);
        }
        return current;
    }

    /** Gives the last statement's result. */
    protected TableResult sql(String... statements) {
        TableResult result = null;
        for (String statement : statements) {
            Matcher setting = SET.matcher(statement);
            if (setting.matches()) {
                set(setting.group(1), setting.group(2));
                continue;
            }
            result = environment().executeSql(statement);
            result.getJobClient().ifPresent(jobs::add);
            if (statement.matches("(?s)(USE|(CREATE|DROP) (CATALOG|TEMPORARY)) .*")) {
                session.add(statement);
            }
        }
        return result;
    }

    /** Starts a job, which is cancelled when the test ends. */
    protected JobClient start(String statement) {
        environment().getConfig().set("table.dml-sync", "false");
        JobClient job = sql(statement).getJobClient().orElseThrow();
        environment().getConfig().set("table.dml-sync", settings.get("table.dml-sync"));
        return job;
    }

    /** In the order of their text, without the +I[ and ] that each has. */
    protected List<String> rows(String query) {
        List<String> rows = new ArrayList<>();
        sql(query).collect().forEachRemaining(row -> rows.add(row.toString().replaceAll("(?s)^\\+I\\[(.*)]$", "$1")));
        rows.sort(null);
        return rows;
    }

    protected void expect(String query, String... rows) {
        assertEquals(List.of(rows), rows(query));
    }

    /** Waits for the next changes of a streaming query. They are compared in the order of their text. */
    protected static void expect(CloseableIterator<Row> changes, String... expected) {
        List<String> rows = Stream.of(expected)
                .map(each -> changes.next().toString())
                .sorted()
                .collect(Collectors.toList());
        assertEquals(Stream.of(expected).sorted().collect(Collectors.toList()), rows);
    }

    /** Gives the whole failure, as a log would show it. */
    protected String fails(String cause, String statement) {
        String trace = ExceptionUtils.stringifyException(assertThrows(Exception.class, () -> rows(statement)));
        assertTrue(trace.contains(cause), trace);
        return trace;
    }

    /** Polls until the value is right. It fails if a job does, or after too long, with each thread's stack. */
    protected <T> void await(T expected, Callable<T> value) throws Exception {
        for (long start = System.nanoTime();
                System.nanoTime() - start < TimeUnit.SECONDS.toNanos(90);
                Thread.sleep(100)) {
            if (expected.equals(value.call())) {
                return;
            }
            for (JobClient job : jobs) {
                if (job.getJobStatus().get().name().equals("FAILED")) {
                    job.getJobExecutionResult().get();
                }
            }
        }
        Thread.getAllStackTraces().forEach((thread, stack) -> System.err.println(thread + " " + List.of(stack)));
        assertEquals(expected, value.call());
    }

    /** The statements of a script, with other values for some of its options. */
    static List<String> statements(String script, Map<String, String> options) {
        String filled = Pattern.compile("'([\\w.-]+)' = '([^']*)'")
                .matcher(script.replaceAll("(?m)^--.*", ""))
                .replaceAll(option -> "'$1' = '"
                        + Matcher.quoteReplacement(options.getOrDefault(option.group(1), option.group(2))) + "'");
        return Stream.of(filled.split(";\\s*\n"))
                .map(String::strip)
                .filter(text -> !text.isEmpty())
                .collect(Collectors.toList());
    }

    protected List<Path> files(String glob) throws IOException {
        var matcher = directory.getFileSystem().getPathMatcher("glob:" + glob);
        try (Stream<Path> all = Files.walk(directory)) {
            return all.filter(path -> matcher.matches(directory.relativize(path)))
                    .sorted()
                    .collect(Collectors.toList());
        } catch (UncheckedIOException movedMeanwhile) {
            return files(glob);
        }
    }
}
