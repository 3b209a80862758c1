package forebay;

import java.io.Serializable;

/** A part of a plan, which any process can read. It is versioned, and can be stored. */
public final class Split implements Serializable {
    private static final long serialVersionUID = 1;

    private final byte[] bytes;
    private final String partition;
    private final int bucket;
    private final long fileCount;
    private final long rowCount;
    private final long fileBytes;

    Split(byte[] bytes, String partition, int bucket, long fileCount, long rowCount, long fileBytes) {
        this.bytes = bytes;
        this.partition = partition;
        this.bucket = bucket;
        this.fileCount = fileCount;
        this.rowCount = rowCount;
        this.fileBytes = fileBytes;
    }

    /** What any of Forebay's hosts can read the split by. */
    public byte[] bytes() {
        return bytes.clone();
    }

    /** Such as {@code dt=20240108}. Empty if the table has no partitions. */
    public String partition() {
        return partition;
    }

    public int bucket() {
        return bucket;
    }

    public long fileCount() {
        return fileCount;
    }

    /** The rows in the files, before any are merged, deleted or filtered. */
    public long rowCount() {
        return rowCount;
    }

    public long fileBytes() {
        return fileBytes;
    }
}
