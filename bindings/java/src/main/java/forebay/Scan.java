package forebay;

import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * What to read: columns, conditions and a limit. It can be read any number of times, and changing it does not change
 * the readers, plans and followers already made from it.
 */
public final class Scan extends Handle {
    Scan(long pointer, Cancel cancel) {
        super(pointer, Native::scanFree, cancel);
    }

    /** With no columns, batches carry only their row counts. */
    public Scan select(List<String> columns) {
        run(scan -> Native.scanSelect(scan, columns.toArray(String[]::new)));
        return this;
    }

    /** Adds a SQL condition. It is exact, not a hint. */
    public Scan where(String condition) {
        run(scan -> Native.scanWhere(scan, condition));
        return this;
    }

    public Scan where(Filter filter) {
        filter.lend(built -> run(scan -> Native.scanFilter(scan, built)));
        return this;
    }

    /** Ends each read after this many rows that pass the conditions. */
    public Scan limit(long rows) {
        if (rows < 0) {
            throw new ForebayException.Invalid("the limit " + rows + " is below 0");
        }
        run(scan -> Native.scanLimit(scan, rows));
        return this;
    }

    /** Chooses the snapshot now, and gives its rows. */
    public ArrowReader read(BufferAllocator allocator) {
        return stream().reader(allocator);
    }

    public BatchStream stream() {
        return call(scan -> filled(new BatchStream(cancel), out -> Native.scanRead(scan, out)));
    }

    /** Chooses the snapshot now, and plans the splits that may hold rows which pass the conditions. */
    public Plan plan() {
        return call(Native::scanPlan);
    }

    /** Reads splits of the same table in order. A split's rows come in the same order on every read. */
    public ArrowReader read(BufferAllocator allocator, List<Split> splits) {
        return stream(splits).reader(allocator);
    }

    public BatchStream stream(List<Split> splits) {
        byte[][] all = splits.stream().map(Split::bytes).toArray(byte[][]::new);
        return call(scan -> filled(new BatchStream(cancel), out -> Native.scanReadSplits(scan, all, out)));
    }

    /** The number of rows that a read would give. */
    public long count() {
        return call(Native::scanCount);
    }

    /** Finds rows by their primary key, with this scan's columns and conditions. Options: {@code max-staleness}. */
    public Lookup lookup(Map<String, String> options) {
        return call(scan -> new Lookup(Native.lookupOpen(scan, pairs(options)), cancel));
    }

    /** Starts where the table's {@code scan.*} options or its consumer say: by default with the current state. */
    public Follower follow() {
        return call(scan -> new Follower(Native.followerOpen(scan), cancel));
    }

    /** Goes on from a {@link Follower#position}. */
    public Follower follow(long position) {
        return call(scan -> new Follower(Native.followerRestore(scan, position), cancel));
    }

    /** Goes on from what {@link Follower#save} gave. */
    public Follower follow(byte[] saved) {
        return call(scan -> new Follower(Native.followerResume(scan, new byte[][] {saved}), cancel));
    }
}
