package forebay;

import java.util.List;

/** The splits of one snapshot. */
public final class Plan {
    private final long snapshot;
    private final List<Split> splits;

    Plan(long snapshot, List<Split> splits) {
        this.snapshot = snapshot;
        this.splits = splits;
    }

    /** 0 if the table has none. */
    public long snapshot() {
        return snapshot;
    }

    /** To keep a key's changes in order, give a follower's splits of one partition and bucket to one reader. */
    public List<Split> splits() {
        return splits;
    }
}
