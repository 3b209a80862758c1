package forebay;

import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A table, with the columns and options that it had when it was opened. forebay.h gives each call's options and errors.
 *
 * <p>An interrupt cancels the call that its thread is in, and leaves the table usable. A writer, committer, assigner or
 * scan stays cancelled, and so do the scan's readers and followers.
 */
public final class Table extends Handle {
    Table(long pointer, Cancel cancel) {
        super(pointer, Native::tableFree, cancel);
    }

    /** A second handle, all of whose work the token stops. An interrupt during any of that work triggers the token. */
    public Table withCancel(Cancel token) {
        return token.quickly(given -> new Table(quickly(table -> Native.tableWithCancel(table, given)), token));
    }

    /** Works under the table's token, or else under a new one. */
    private <T> T open(BiFunction<Long, Cancel, T> work) {
        if (cancel != null) {
            return call(table -> work.apply(table, cancel));
        }
        try (Cancel token = new Cancel();
                Table bound = withCancel(token)) {
            return bound.open(work);
        }
    }

    private <T> T get(LongFunction<T> work) {
        return open((table, token) -> work.apply(table));
    }

    private List<String> names(LongFunction<String[]> work) {
        return List.of(get(work));
    }

    private void perform(LongConsumer work) {
        get(table -> {
            work.accept(table);
            return null;
        });
    }

    /** Each field has its Paimon type in the metadata {@code paimon.type}. */
    public Schema schema() {
        return Vectors.schema(out -> run(table -> Native.tableSchema(table, out)));
    }

    /** The columns, keys and stored options, as the JSON of Paimon's schema files. */
    public String describe() {
        return Upcalls.string(call(Native::tableDescribe));
    }

    public Scan scan() {
        return open((table, token) -> new Scan(Native.scanNew(table), token));
    }

    public Writer writer(String commitUser) {
        return writer(commitUser, Map.of());
    }

    /** Options: {@code overwrite}, and any table option. After a restart, commit the pending messages first. */
    public Writer writer(String commitUser, Map<String, String> options) {
        return open((table, token) -> new Writer(Native.writerOpen(table, commitUser, pairs(options)), token));
    }

    public Committer committer(String commitUser) {
        return committer(commitUser, Map.of());
    }

    /** The commit user names one job, and stays the same across its restarts. */
    public Committer committer(String commitUser, Map<String, String> options) {
        return open((table, token) -> new Committer(Native.committerOpen(table, commitUser, pairs(options)), token));
    }

    /** Whether rows must pass through assigners before they are routed to several writers. */
    public boolean needsAssigner() {
        return call(Native::tableNeedsAssigner);
    }

    /** For each row, which of {@code n} assigners it belongs to. */
    public int[] routeToAssigners(Batch rows, int n) {
        return rows.with(batch -> quickly(table -> Native.tableRoute(table, batch, Batch.count(n), true)));
    }

    /** For each row, which of {@code n} writers it belongs to. */
    public int[] routeToWriters(Batch rows, int n) {
        return rows.with(batch -> quickly(table -> Native.tableRoute(table, batch, Batch.count(n), false)));
    }

    /** Open it after pending messages have been committed. */
    public Assigner assigner(int index, int n) {
        return open((table, token) -> new Assigner(Native.assignerOpen(table, index, n), token));
    }

    /** Compacts fully and commits. The option {@code where} narrows it to some partitions. */
    public void compact(Map<String, String> options) {
        perform(table -> Native.tableCompact(table, pairs(options)));
    }

    /** Expires snapshots by the {@code snapshot.*} options, and gives their number. */
    public long expire(Map<String, String> options) {
        return get(table -> Native.tableExpire(table, pairs(options)));
    }

    /** Deletes the later snapshots and tags. */
    public void rollback(long snapshot) {
        perform(table -> Native.tableRollback(table, snapshot));
    }

    public void rollbackToTag(String tag) {
        perform(table -> Native.tableRollbackToTag(table, tag));
    }

    public void truncate() {
        perform(Native::tableTruncate);
    }

    /** Deletes the partitions that meet a SQL condition. */
    public void dropPartitions(String condition) {
        perform(table -> Native.tableDropPartitions(table, condition));
    }

    /** Drops partitions by the {@code partition.*} options, and gives their names. */
    public List<String> expirePartitions(Map<String, String> options) {
        return names(table -> Native.tableExpirePartitions(table, pairs(options)));
    }

    /** Rewrites the table with another number of buckets. Open it again afterwards. */
    public void rescale(int buckets, Map<String, String> options) {
        perform(table -> Native.tableRescale(table, buckets, pairs(options)));
    }

    /**
     * Deletes the files that nothing refers to, and gives their paths. Options: {@code older-than}, {@code dry-run}.
     */
    public List<String> removeOrphans(Map<String, String> options) {
        return names(table -> Native.tableRemoveOrphans(table, pairs(options)));
    }

    /** Verifies the files that a snapshot refers to, and gives a line for each that is not sound. */
    public List<String> check(Map<String, String> options) {
        return names(table -> Native.tableCheck(table, pairs(options)));
    }

    /** Options: {@code snapshot}, {@code time-retained}. */
    public void createTag(String name, Map<String, String> options) {
        perform(table -> Native.tagCreate(table, name, pairs(options)));
    }

    public void renameTag(String name, String newName) {
        perform(table -> Native.tagRename(table, name, newName));
    }

    public void deleteTag(String name) {
        perform(table -> Native.tagDelete(table, name));
    }

    public List<String> tags() {
        return names(Native::tagList);
    }

    /** Deletes the tags whose time retained has passed, and gives their names. */
    public List<String> expireTags() {
        return names(Native::tagExpire);
    }

    /** Options: {@code tag}, whose rows the branch starts with. */
    public void createBranch(String name, Map<String, String> options) {
        perform(table -> Native.branchCreate(table, name, pairs(options)));
    }

    public void deleteBranch(String name) {
        perform(table -> Native.branchDelete(table, name));
    }

    public List<String> branches() {
        return names(Native::branchList);
    }

    /** Gives this handle's branch the history of another. Stop the jobs on both first. */
    public void fastForward(String branch) {
        perform(table -> Native.branchFastForward(table, branch));
    }

    public void resetConsumer(String id, long nextSnapshot) {
        perform(table -> Native.consumerReset(table, id, nextSnapshot));
    }

    public void deleteConsumer(String id) {
        perform(table -> Native.consumerDelete(table, id));
    }

    public List<String> consumers() {
        return names(Native::consumerList);
    }
}
