package forebay.peer;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.table.DataTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;

/**
 * Java Paimon as a peer for the Python tests. Each line of standard input is a JSON request that names an "op", and
 * gets one line back: {"result": ...} or {"error": stack trace}. The only argument is a directory for temporary files.
 */
public final class Main {
    private final Configuration hadoop = new Configuration(false);
    private final Map<Integer, Job> jobs = new HashMap<>();
    private final Map<Integer, Reads.Follower> followers = new HashMap<>();
    private final IOManager io;
    private int lastHandle;

    private Main(String temporaryDirectory) {
        io = IOManager.create(temporaryDirectory);
    }

    public static void main(String[] arguments) throws Exception {
        PrintStream replies = System.out;
        System.setOut(System.err);
        Main peer = new Main(arguments[0]);
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            replies.println(Json.MAPPER.writeValueAsString(peer.reply(Json.MAPPER.readTree(line))));
            replies.flush();
        }
        System.exit(0);
    }

    private Map<String, Object> reply(JsonNode request) {
        try {
            return Collections.singletonMap("result", query(request));
        } catch (Exception | AssertionError | LinkageError failure) {
            StringWriter trace = new StringWriter();
            failure.printStackTrace(new PrintWriter(trace));
            return Map.of("error", trace.toString());
        }
    }

    private Object query(JsonNode request) throws Exception {
        return switch (request.get("op").asText()) {
            case "databases" -> catalog(request).listDatabases();
            case "tables" -> catalog(request).listTables(request.get("database").asText());
            case "describe" -> Json.MAPPER.readTree(storeTable(request).schema().toString());
            case "columns" -> table(request).rowType().getFieldNames();
            case "scan" -> Reads.scan(table(request), request.path("where"));
            case "bitmap" -> Bitmaps.of(request);
            case "files" -> DataFiles.describe(storeTable(request));
            case "expire" -> {
                FileStoreTable table = storeTable(request);
                int expired = table.newExpireSnapshots().config(table.coreOptions().expireConfig()).expire();
                if (table.coreOptions().changelogLifecycleDecoupled()) {
                    table.newExpireChangelog().config(table.coreOptions().expireConfig()).expire();
                }
                yield expired;
            }
            case "open_job" -> {
                var overwrite = request.hasNonNull("overwrite") ? Json.stringMap(request.get("overwrite")) : null;
                jobs.put(++lastHandle, new Job(storeTable(request), request.get("user").asText(), overwrite, io));
                yield lastHandle;
            }
            case "open_follower" -> {
                followers.put(++lastHandle, new Reads.Follower((DataTable) table(request)));
                yield lastHandle;
            }
            case "drain" -> followers.get(request.get("handle").asInt()).drain();
            default -> {
                command(request);
                yield null;
            }
        };
    }

    private void command(JsonNode request) throws Exception {
        int handle = request.path("handle").asInt();
        String name = request.path("name").asText();
        switch (request.get("op").asText()) {
            case "create" -> {
                Catalog catalog = catalog(request);
                catalog.createDatabase(request.get("database").asText(), true);
                catalog.createTable(identifier(request), Schemas.schema(request), false);
            }
            case "alter" -> catalog(request).alterTable(identifier(request), Schemas.changes(request), false);
            case "write" -> jobs.get(handle).write(request.get("changes"));
            case "compact" -> jobs.get(handle).compactFully();
            case "commit" -> jobs.get(handle)
                    .commit(request.get("checkpoint").asLong(), request.get("wait").asBoolean(), watermark(request));
            case "close_job" -> jobs.remove(handle).close();
            case "close_follower" -> followers.remove(handle);
            case "create_tag" -> table(request).createTag(name, request.get("snapshot").asLong());
            case "create_passing_tag" -> table(request).createTag(name, Duration.ofMillis(request.get("millis").asLong()));
            case "restore" -> Compat.rollbackToAsLatest(storeTable(request), name);
            case "acknowledge" -> followers.get(handle).acknowledge();
            case "truncate" -> table(request).newBatchWriteBuilder().newCommit().truncateTable();
            case "drop_partition" -> {
                Table table = table(request).copy(Map.of("dynamic-partition-overwrite", "false"));
                var builder = table.newBatchWriteBuilder().withOverwrite(Json.stringMap(request.get("partition")));
                builder.newCommit().commit(List.of());
            }
            case "delete_tag" -> table(request).deleteTag(name);
            case "create_branch" -> {
                if (request.hasNonNull("tag")) {
                    table(request).createBranch(name, request.get("tag").asText());
                } else {
                    table(request).createBranch(name);
                }
            }
            case "delete_branch" -> table(request).deleteBranch(name);
            case "fast_forward" -> table(request).fastForward(name);
            case "rollback" -> {
                if (request.hasNonNull("tag")) {
                    table(request).rollbackTo(request.get("tag").asText());
                } else {
                    table(request).rollbackTo(request.get("snapshot").asLong());
                }
            }
            default -> throw new IllegalArgumentException("unknown op " + request.get("op"));
        }
    }

    private static Long watermark(JsonNode request) {
        return request.hasNonNull("watermark") ? Long.valueOf(request.get("watermark").asLong()) : null;
    }

    /** Nothing is cached, because another engine changes the warehouse between requests. */
    private Catalog catalog(JsonNode request) {
        Options options = new Options(Map.of("warehouse", request.get("warehouse").asText(), "cache-enabled", "false"));
        return CatalogFactory.createCatalog(CatalogContext.create(options, hadoop));
    }

    private static Identifier identifier(JsonNode request) {
        return Identifier.create(request.get("database").asText(), request.get("table").asText());
    }

    /** The table's name may select a system table or a branch, as in t$files or t$branch_b. */
    private Table table(JsonNode request) throws Exception {
        Table table = catalog(request).getTable(identifier(request));
        Map<String, String> options = Json.stringMap(request.path("options"));
        return options.isEmpty() ? table : table.copy(options);
    }

    private FileStoreTable storeTable(JsonNode request) throws Exception {
        return (FileStoreTable) table(request);
    }
}
