package forebay.flink.source;

import java.io.Serializable;
import java.util.ArrayList;

/** The enumerator's state. */
final class Progress implements Serializable {
    private static final long serialVersionUID = 1;

    /** Planned, and with no reader yet. */
    ArrayList<Piece> pieces = new ArrayList<>();

    long nextNumber;
    /** The follower, after all that has been planned. Null before it starts. */
    byte[] saved;
    /** The same as a position, if the source acknowledges. */
    long position;
    /** Every change before this position has been read. */
    long readPosition;

    boolean allPlanned;
    /** The parallelism under which readers got the pieces that they hold, or 0 if that is not one number. */
    int readers;

    Progress(int readers) {
        this.readers = readers;
    }
}
