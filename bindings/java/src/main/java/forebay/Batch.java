package forebay;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * Rows in native memory: an {@code ArrowArray} and its {@code ArrowSchema}, as the Arrow C Data Interface gives them.
 * Closing it releases what has not been taken from it.
 *
 * <p>A host with a columnar layout of its own can fill and read the two structs by their addresses, and then needs no
 * Arrow Java. Nothing checks such a host's pointers.
 */
public final class Batch extends Handle {
    private static final ByteBuffer EMPTY = ByteBuffer.allocateDirect(0);

    /** Both structs start as released. */
    public Batch() {
        super(Native.batchNew(), Native::batchFree, null);
    }

    /** Takes the root's rows with no copy, as {@link Writer#write(VectorSchemaRoot)} does. */
    public static Batch take(VectorSchemaRoot root) {
        return filled(new Batch(), batch -> {
            Vectors.exportSchema(root, null, Native.batchSchema(batch));
            Vectors.exportRows(root, null, batch);
            Vectors.renew(root);
        });
    }

    /** The rows that {@link #pack} gave one target. */
    public static Batch unpack(byte[] bytes) {
        return filled(new Batch(), batch -> Native.batchUnpack(bytes, batch));
    }

    /** Native memory, such as a buffer that one of the structs points to. It must outlive the result. */
    public static ByteBuffer memory(long address, int length) {
        return (length == 0 ? EMPTY.duplicate() : Native.memory(address, length)).order(ByteOrder.nativeOrder());
    }

    /** The address of a {@code release} callback that does nothing, for structs that are only lent to calls. */
    public static long noRelease() {
        return Native.noRelease();
    }

    static int count(int n) {
        if (n < 1) {
            throw new ForebayException.Invalid("rows cannot go to " + n + " targets");
        }
        return n;
    }

    /** Calls take turns, since some move the array out. */
    synchronized <T> T with(LongFunction<T> work) {
        return call(work);
    }

    synchronized void use(LongConsumer work) {
        run(work);
    }

    public long arrayAddress() {
        return call(batch -> batch);
    }

    public long schemaAddress() {
        return call(Native::batchSchema);
    }

    /** 0 once the rows have been taken. */
    public int rows() {
        return Math.toIntExact(with(Native::batchRows));
    }

    /** Parts the rows among {@code n} targets, as routing gave them, to be sent there. One with no rows gets null. */
    public byte[][] pack(int[] targets, int n) {
        return with(batch -> {
            if (targets.length != rows()) {
                throw new ForebayException.Invalid(targets.length + " targets are given for " + rows() + " rows");
            }
            return Native.batchPack(batch, targets, count(n));
        });
    }

    /** Moves the rows into a new root, with no copy. */
    public VectorSchemaRoot toRoot(BufferAllocator allocator) {
        return with(batch -> Vectors.importRoot(allocator, batch, Native.batchSchema(batch)));
    }
}
