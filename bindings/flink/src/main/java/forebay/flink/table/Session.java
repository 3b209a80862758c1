package forebay.flink.table;

import forebay.Counter;
import forebay.Engine;
import forebay.Table;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.IOUtils;

/**
 * What one task holds of Forebay. The tasks of a process share an engine, and so one memory budget. It ends with the
 * last of them, which frees its threads and its cache.
 */
public final class Session implements AutoCloseable {
    private static final class Shared {
        final Engine engine;
        int sessions;

        Shared(Map<String, String> options) {
            engine = new Engine(options);
        }
    }

    private static final Map<Map<String, String>, Shared> ENGINES = new HashMap<>();

    private final Map<String, String> engineOptions;
    private final Deque<AutoCloseable> kept = new ArrayDeque<>();
    private Shared shared;
    private Table table;
    private List<Counter> counters;

    public Session(Map<String, String> engineOptions) {
        this.engineOptions = engineOptions;
        synchronized (ENGINES) {
            shared = ENGINES.computeIfAbsent(engineOptions, Shared::new);
            shared.sessions++;
        }
    }

    public static Session open(Address address) {
        Session session = new Session(address.engineOptions);
        try {
            session.table = session.keep(address.open(session.engine()));
            return session;
        } catch (RuntimeException failure) {
            session.close();
            throw failure;
        }
    }

    public Engine engine() {
        return shared.engine;
    }

    public Table table() {
        return table;
    }

    /** Closes it with the session. */
    public <T extends AutoCloseable> T keep(T closeable) {
        kept.push(closeable);
        return closeable;
    }

    /** Shows the engine's counters as gauges. */
    public Session report(MetricGroup metrics) {
        MetricGroup group = metrics.addGroup("forebay");
        List<Counter> all = counters();
        for (int each = 0; each < all.size(); each++) {
            int index = each;
            group.gauge(all.get(index).name(), (Gauge<Long>)
                    () -> counters().get(index).value());
        }
        return this;
    }

    /** A reporter may ask after the task has ended. */
    private synchronized List<Counter> counters() {
        if (shared != null) {
            counters = engine().counters();
        }
        return counters;
    }

    @Override
    public synchronized void close() {
        if (shared == null) {
            return;
        }
        try {
            IOUtils.closeAll(kept);
        } catch (Exception failure) {
            throw new FlinkRuntimeException(failure);
        } finally {
            counters();
            synchronized (ENGINES) {
                if (--shared.sessions == 0) {
                    ENGINES.remove(engineOptions).engine.close();
                }
            }
            shared = null;
        }
    }
}
