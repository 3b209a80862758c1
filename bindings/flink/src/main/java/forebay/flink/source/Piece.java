package forebay.flink.source;

import forebay.Split;
import java.io.Serializable;
import org.apache.flink.api.connector.source.SourceSplit;

/** A split, and how far it has been read. */
final class Piece implements SourceSplit, Serializable {
    private static final long serialVersionUID = 1;

    /** Its place in the order of planning. */
    final long number;
    /** A follower's position before the snapshot that it belongs to. */
    final long position;

    final Split split;
    final long rowsRead;

    Piece(long number, long position, Split split, long rowsRead) {
        this.number = number;
        this.position = position;
        this.split = split;
        this.rowsRead = rowsRead;
    }

    Piece after(long rows) {
        return new Piece(number, position, split, rows);
    }

    @Override
    public String splitId() {
        return Long.toString(number);
    }
}
