import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One line from the driver. The fields after {@code threads} are null unless the command uses them. */
public final class Request {
    public String command;
    public String warehouse;
    public String database;
    public String table;
    /** Whether keys are looked up, not scanned for. */
    public boolean lookup;

    /** The columns that a scan tests, each with the value that it must be less than. */
    public Map<String, Long> below = Map.of();

    public int threads;

    /** For create: each column's name and SQL type, in order. */
    public LinkedHashMap<String, String> columns;

    public List<String> key;
    public List<String> partition;
    public Map<String, String> options;

    /** For load: the input file. */
    public String path;

    /** For read and digest: the keys to query, or null for the whole table. */
    public List<Long> keys;

    public Request() {}
}
