package forebay;

/** Why a call failed. There is a subclass for each error code of forebay.h, and so for each remedy. */
@SuppressWarnings("serial")
public abstract class ForebayException extends RuntimeException {
    private ForebayException(String message) {
        super(message);
    }

    static ForebayException of(int code, String message) {
        switch (code) {
            case 1: return new Invalid(message);
            case 2: return new NotFound(message);
            case 3: return new Exists(message);
            case 4: return new Unsupported(message);
            case 5: return new Conflict(message);
            case 6: return new Unavailable(message);
            case 7: return new Denied(message);
            case 8: return new Corrupt(message);
            case 9: return new OverBudget(message);
            case 10: return new Cancelled(message);
            case 11: return new CommitUnknown(message);
            default: return new Internal(message);
        }
    }

    /** The input is wrong: fix the call. */
    public static final class Invalid extends ForebayException {
        Invalid(String message) {
            super(message);
        }
    }

    /** A database, table, snapshot or file is missing. */
    public static final class NotFound extends ForebayException {
        NotFound(String message) {
            super(message);
        }
    }

    /** The name is taken. */
    public static final class Exists extends ForebayException {
        Exists(String message) {
            super(message);
        }
    }

    /** The table or call needs a feature that Forebay lacks, which the message names. */
    public static final class Unsupported extends ForebayException {
        Unsupported(String message) {
            super(message);
        }
    }

    /** Another writer changed the same data first: reopen the writer and write the rows again. */
    public static final class Conflict extends ForebayException {
        Conflict(String message) {
            super(message);
        }
    }

    /** The store failed, and may work later. */
    public static final class Unavailable extends ForebayException {
        Unavailable(String message) {
            super(message);
        }
    }

    /** The store refused access. */
    public static final class Denied extends ForebayException {
        Denied(String message) {
            super(message);
        }
    }

    /** A stored file, which the message names, does not parse. */
    public static final class Corrupt extends ForebayException {
        Corrupt(String message) {
            super(message);
        }
    }

    /** A batch holds 2 GiB of strings, or a sort has 2^31 rows. Use smaller batches. */
    public static final class OverBudget extends ForebayException {
        OverBudget(String message) {
            super(message);
        }
    }

    /** The thread was interrupted, or the table's {@link Cancel} was triggered. */
    public static final class Cancelled extends ForebayException {
        Cancelled(String message) {
            super(message);
        }
    }

    /** A commit may have landed wholly, in part or not at all: repeat it with the same arguments. */
    public static final class CommitUnknown extends ForebayException {
        CommitUnknown(String message) {
            super(message);
        }
    }

    /** A bug in Forebay. */
    public static final class Internal extends ForebayException {
        Internal(String message) {
            super(message);
        }
    }
}
