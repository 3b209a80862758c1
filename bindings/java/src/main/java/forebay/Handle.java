package forebay;

import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/**
 * Owns something native. Any thread may use or close a handle, and handles may be closed in any order. Using or closing
 * one that is closed throws {@link IllegalStateException}.
 */
public abstract class Handle implements AutoCloseable {
    final long pointer;
    /** What an interrupt triggers during a call. Null if calls cannot be cancelled. */
    final Cancel cancel;

    private final LongConsumer free;
    private final AtomicBoolean closed = new AtomicBoolean();
    /** The owner until it closes, and each running call. The last to leave frees the pointer. */
    private final AtomicInteger holders = new AtomicInteger(1);

    /** The caller holds {@code cancel}. */
    Handle(long pointer, LongConsumer free, Cancel cancel) {
        this.pointer = pointer;
        this.free = free;
        this.cancel = cancel;
        if (cancel != null) {
            cancel.hold();
        }
    }

    static String[] pairs(Map<String, String> options) {
        return options.entrySet().stream()
                .flatMap(option -> Stream.of(option.getKey(), option.getValue()))
                .toArray(String[]::new);
    }

    /** False if the pointer has been freed. */
    final boolean hold() {
        return holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    final void release() {
        if (holders.decrementAndGet() == 0) {
            free.accept(pointer);
            if (cancel != null) {
                cancel.release();
            }
        }
    }

    /** For work that an interrupt should not cancel. */
    final <T> T quickly(LongFunction<T> work) {
        if (closed.get() || !hold()) {
            throw isClosed();
        }
        try {
            return work.apply(pointer);
        } finally {
            release();
        }
    }

    final <T> T call(LongFunction<T> work) {
        return quickly(cancel == null ? work : self -> cancel.onInterrupt(() -> work.apply(self)));
    }

    final void run(LongConsumer work) {
        call(self -> {
            work.accept(self);
            return null;
        });
    }

    /** Has {@code work} fill a new handle, which is closed if that fails. */
    static <H extends Handle> H filled(H handle, LongConsumer work) {
        try {
            work.accept(handle.pointer);
            return handle;
        } catch (RuntimeException | Error failure) {
            handle.close();
            throw failure;
        }
    }

    /** Does not wait for the calls that other threads are in: the last of them frees the native part. */
    @Override
    public final void close() {
        if (closed.getAndSet(true)) {
            throw isClosed();
        }
        release();
    }

    private IllegalStateException isClosed() {
        return new IllegalStateException("the " + getClass().getSimpleName() + " is closed");
    }
}
