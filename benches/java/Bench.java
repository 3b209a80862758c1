import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** Answers each JSON request on standard input with one line of JSON. engines/java.py is the other end. */
public final class Bench {
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private Input input;

    private Bench() {}

    public static void main(String[] args) throws Exception {
        // Whatever a library prints must not be taken for a reply.
        PrintStream replies = System.out;
        System.setOut(System.err);

        Bench bench = new Bench();
        ObjectMapper json = new ObjectMapper();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            Map<String, Object> reply;
            try {
                reply = bench.answer(json.readValue(line, Request.class));
            } catch (Exception | Error failure) {
                reply = Map.of("error", describe(failure));
            }
            replies.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }

    private Map<String, Object> answer(Request request) throws Exception {
        try (Warehouse warehouse = new Warehouse(request);
                Threads threads = new Threads(request.threads)) {
            switch (request.command) {
                case "create":
                    warehouse.create();
                    return Map.of();
                case "load":
                    input = Input.load(Path.of(request.path), warehouse.table().rowType());
                    return Map.of();
                case "write":
                    return timed(() -> {
                        Writes.write(warehouse, input, threads);
                        return null;
                    });
                case "compact":
                    return timed(() -> {
                        Writes.compact(warehouse, threads);
                        return null;
                    });
                case "read":
                    return timed(() -> Reads.count(plan(warehouse, request), threads));
                case "digest":
                    return digest(plan(warehouse, request), warehouse, false);
                case "changelog-digest":
                    return digest(Reads.planChangelog(warehouse.table()), warehouse, true);
                default:
                    throw new IllegalArgumentException("unknown command " + request.command);
            }
        }
    }

    private static List<Reads.Piece> plan(Warehouse warehouse, Request request) throws Exception {
        return request.lookup
                ? Lookups.plan(warehouse, request.keys)
                : Reads.plan(warehouse.table(), request.keys, request.below);
    }

    private static Map<String, Object> timed(Callable<Long> work) throws Exception {
        // A run does not pay for the garbage of the run before it.
        System.gc();
        ManagementFactory.getMemoryPoolMXBeans().forEach(MemoryPoolMXBean::resetPeakUsage);
        long memory = peakMemory();
        long cpu = SYSTEM.getProcessCpuTime();
        long wall = System.nanoTime();
        Long rows = work.call();
        Map<String, Object> reply = new HashMap<>();
        reply.put("wall", (System.nanoTime() - wall) / 1e9);
        reply.put("cpu", (SYSTEM.getProcessCpuTime() - cpu) / 1e9);
        reply.put("rows", rows);
        reply.put("memory", peakMemory() - memory);
        return reply;
    }

    private static long peakMemory() {
        return ManagementFactory.getMemoryPoolMXBeans().stream().mapToLong(pool -> pool.getPeakUsage().getUsed()).sum();
    }

    private static Map<String, Object> digest(List<Reads.Piece> pieces, Warehouse warehouse, boolean withKind)
            throws Exception {
        Checksum checksum = new Checksum(warehouse.table().rowType(), withKind);
        for (Reads.Piece piece : pieces) {
            piece.open().forEachRemaining(checksum::add);
        }
        return Map.of("rows", checksum.rows(), "checksum", new BigInteger(Long.toUnsignedString(checksum.sum())));
    }

    /** The root cause on the first line, then its stack. */
    private static String describe(Throwable failure) {
        if (failure.getCause() != null) {
            return describe(failure.getCause());
        }
        StringBuilder text = new StringBuilder(failure.toString());
        for (StackTraceElement frame : failure.getStackTrace()) {
            text.append("\n    at ").append(frame);
        }
        return text.toString();
    }
}
