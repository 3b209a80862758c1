import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A fixed number of threads, of which the first is the caller's own. */
final class Threads implements AutoCloseable {
    interface Task<T> {
        T run(int thread) throws Exception;
    }

    private final int count;
    private final ExecutorService others = Executors.newCachedThreadPool();

    Threads(int count) {
        this.count = count;
    }

    int count() {
        return count;
    }

    <T> List<T> onEach(Task<T> task) throws Exception {
        List<Future<T>> started = new ArrayList<>();
        for (int i = 1; i < count; i++) {
            int thread = i;
            started.add(others.submit(() -> task.run(thread)));
        }
        List<T> results = new ArrayList<>();
        results.add(task.run(0));
        for (Future<T> future : started) {
            results.add(future.get());
        }
        return results;
    }

    @Override
    public void close() {
        others.shutdownNow();
    }
}
