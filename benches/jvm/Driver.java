import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;

/** Answers each line of tab-separated words with a wall time, a CPU time and a count of rows. See engines/hosted.py. */
final class Driver {
    /** Readies a command, and gives the part to time. */
    interface Commands {
        Callable<Long> prepare(String[] words) throws Exception;
    }

    private Driver() {}

    static void serve(Commands commands) {
        // Whatever a library prints must not be taken for a reply.
        PrintStream replies = System.out;
        System.setOut(System.err);
        OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        try (BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            for (String line; (line = requests.readLine()) != null; ) {
                Callable<Long> work = commands.prepare(line.split("\t"));
                System.gc();
                long cpu = system.getProcessCpuTime();
                long wall = System.nanoTime();
                long rows = work.call();
                replies.println(
                        (System.nanoTime() - wall) / 1e9 + " " + (system.getProcessCpuTime() - cpu) / 1e9 + " " + rows);
            }
        } catch (Exception | Error failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
