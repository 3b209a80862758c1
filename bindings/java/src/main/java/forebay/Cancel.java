package forebay;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.function.Supplier;

/** Stops the work of the tables that carry it. See {@link Table#withCancel}. */
public final class Cancel extends Handle {
    public Cancel() {
        super(Native.cancelNew(), Native::cancelFree, null);
    }

    /** Makes running and later work under this token fail. It does not wait, and cannot be undone. */
    public void trigger() {
        run(Native::cancelTrigger);
    }

    <T> T onInterrupt(Supplier<T> work) {
        return new Interruptible().during(work);
    }

    /** A channel is the one thing that the JDK tells of an interrupt, on the thread that interrupts. */
    private final class Interruptible extends AbstractInterruptibleChannel {
        <T> T during(Supplier<T> work) {
            begin();
            try {
                return work.get();
            } finally {
                try {
                    end(true);
                } catch (AsynchronousCloseException interrupted) {
                    // The work's own outcome stands: a commit that landed must not look failed.
                }
            }
        }

        @Override
        protected void implCloseChannel() {
            if (hold()) {
                Native.cancelTrigger(pointer);
                release();
            }
        }
    }
}
