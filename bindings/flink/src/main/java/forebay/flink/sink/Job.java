package forebay.flink.sink;

import forebay.flink.table.Address;
import java.io.Serializable;
import java.util.HashMap;

/** What the operators of one sink agree on. */
final class Job implements Serializable {
    private static final long serialVersionUID = 1;

    final Address address;
    /** New with each submission, since a job that starts from an old savepoint repeats checkpoint ids. */
    final String commitUser;
    /** How many writers, and assigners, rows are routed to. */
    final int targets;

    final boolean assigns;
    /** The partition that an overwrite names. Null unless it is one. */
    final HashMap<String, String> replaced;

    Job(Address address, String commitUser, int targets, boolean assigns, HashMap<String, String> replaced) {
        this.address = address;
        this.commitUser = commitUser;
        this.targets = targets;
        this.assigns = assigns;
        this.replaced = replaced;
    }

    boolean overwrites() {
        return replaced != null;
    }
}
