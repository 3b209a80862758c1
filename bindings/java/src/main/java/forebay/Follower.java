package forebay;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Gives a table's changes, snapshot by snapshot. Calls on it take turns. After a failure it has not moved. */
public final class Follower extends Handle {
    private volatile long snapshot;
    private volatile boolean ended;

    Follower(long pointer, Cancel cancel) {
        super(pointer, Native::followerFree, cancel);
    }

    /**
     * The next snapshot's changes, with the int8 column {@code _ROW_KIND} last. Empty if none come in time, or the
     * follower {@link #hasEnded}.
     */
    public Optional<BatchStream> next(Duration timeout) {
        long[] given = new long[1];
        BatchStream changes = call(follower ->
                filled(new BatchStream(cancel), out -> given[0] = Native.followerNext(follower, millis(timeout), out)));
        if (arrived(given[0])) {
            return Optional.of(changes);
        }
        changes.close();
        return Optional.empty();
    }

    /** Like {@link #next}, but gives the changes as a plan. */
    public Optional<Plan> nextPlan(Duration timeout) {
        Plan plan = call(follower -> Native.followerNextPlan(follower, millis(timeout)));
        return arrived(plan.snapshot()) ? Optional.of(plan) : Optional.empty();
    }

    private static long millis(Duration timeout) {
        return Math.max(TimeUnit.MILLISECONDS.convert(timeout), 0);
    }

    private boolean arrived(long given) {
        ended = given < 0;
        if (given > 0) {
            snapshot = given;
        }
        return given > 0;
    }

    /** The snapshot whose changes were given last, or 0. */
    public long snapshot() {
        return snapshot;
    }

    /** Whether a bounded follower has given all that it will. */
    public boolean hasEnded() {
        return ended;
    }

    /** The position after all that has been given, to save with a checkpoint. 0 before the initial state. */
    public long position() {
        return call(Native::followerPosition);
    }

    /** The position as bytes, which a table of plain files has too. */
    public byte[] save() {
        return call(Native::followerSave);
    }

    /** Stores a position under the table option {@code consumer-id}, once all that came before it is safe. */
    public void acknowledge(long position) {
        run(follower -> Native.followerAcknowledge(follower, position));
    }
}
