package forebay;

import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Owns threads, a memory budget and a cache, which all that is opened with it shares. Until it is closed, it logs to
 * the SLF4J logger {@code forebay}, at the level which that had when the engine started.
 */
public final class Engine extends Handle {
    private static Engine shared;

    /** Options: {@code threads} and {@code memory}. */
    public Engine(Map<String, String> options) {
        super(Native.engineNew(pairs(options)), Native::engineFree, null);
        Native.engineSetLog(pointer, Upcalls.logLevel());
    }

    static synchronized Engine shared() {
        if (shared == null) {
            shared = new Engine(Map.of());
        }
        return shared;
    }

    /** Options: {@code warehouse}, {@code metastore}, and those of the store. */
    public Catalog catalog(Map<String, String> options) {
        return new Catalog(call(engine -> Native.catalogOpen(engine, pairs(options))));
    }

    /** The Paimon table in a directory or at a URL, with no catalog. The options are the table's and the store's. */
    public Table table(String location, Map<String, String> options) {
        return new Table(call(engine -> Native.tableOpenAt(engine, location, pairs(options))), null);
    }

    /**
     * A directory of plain files as a table, with the columns of its first file. Options: {@code path}, {@code format}.
     */
    public Table files(Map<String, String> options) {
        return files(0, options);
    }

    public Table files(Schema columns, Map<String, String> options) {
        return Vectors.lend(columns, batch -> files(batch, options));
    }

    /** With the columns of a batch's schema. */
    public Table files(Batch columns, Map<String, String> options) {
        return columns.with(batch -> files(Native.batchSchema(batch), options));
    }

    private Table files(long schema, Map<String, String> options) {
        return new Table(call(engine -> Native.filesOpen(engine, schema, pairs(options))), null);
    }

    /** Supplies the credentials that options do not give. Set it before opening what needs it. Null removes it. */
    public void setCredentials(Credentials.Source source) {
        run(engine -> Native.engineSetCredentials(engine, source));
    }

    /** In the same order on every call. */
    public List<Counter> counters() {
        return List.of(call(Native::engineCounters));
    }
}
