package forebay;

import java.util.List;
import java.util.Map;

/** Makes snapshots from commit messages. Calls on it take turns. */
public final class Committer extends Handle {
    /** What a commit did. */
    public static final class Outcome {
        private final long snapshot;
        private final boolean applied;

        Outcome(long snapshot, boolean applied) {
            this.snapshot = snapshot;
            this.applied = applied;
        }

        /** The last snapshot made, or else the latest, or 0. */
        public long snapshot() {
            return snapshot;
        }

        /** False if there was nothing to commit, or all of it had been. */
        public boolean applied() {
            return applied;
        }
    }

    Committer(long pointer, Cancel cancel) {
        super(pointer, Native::committerFree, cancel);
    }

    public Outcome commit(long checkpoint, List<CommitMessage> messages) {
        return commit(checkpoint, messages, Map.of());
    }

    /**
     * Commits the messages of any number of writers atomically. Checkpoints grow for each commit user. It is safe to
     * repeat: only what is missing is applied. Options: {@code watermark}, {@code property.NAME}.
     */
    public Outcome commit(long checkpoint, List<CommitMessage> messages, Map<String, String> options) {
        return call(
                self -> Native.committerCommit(self, checkpoint, CommitMessage.all(messages), null, pairs(options)));
    }

    /**
     * Like {@code commit}, but replaces the partitions that match {@code partition}, which may be empty. Under
     * {@code dynamic-partition-overwrite}, as by default, it replaces only those of them that the messages write to.
     */
    public Outcome overwrite(
            long checkpoint, List<CommitMessage> messages, Map<String, String> partition, Map<String, String> options) {
        byte[][] all = CommitMessage.all(messages);
        return call(self -> Native.committerCommit(self, checkpoint, all, pairs(partition), pairs(options)));
    }

    /** Deletes the files of messages that will never be committed. */
    public void abort(List<CommitMessage> messages) {
        run(self -> Native.committerAbort(self, CommitMessage.all(messages)));
    }
}
