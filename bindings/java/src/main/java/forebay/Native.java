package forebay;

import java.nio.ByteBuffer;

/**
 * The functions of forebay.h, through the glue in src/main/c. A {@code long} is a pointer that the caller keeps alive,
 * options are keys and values in turn, and an error is thrown.
 */
final class Native {
    static {
        Library.load();
    }

    private Native() {}

    static native long engineNew(String[] options);
    static native void engineFree(long engine);
    static native void engineSetLog(long engine, int level);
    static native Counter[] engineCounters(long engine);
    static native void engineSetCredentials(long engine, Credentials.Source source);
    static native void credentialsSet(long answer, String keyId, String secret, String token, long expiresMillis);

    static native long cancelNew();
    static native void cancelTrigger(long cancel);
    static native void cancelFree(long cancel);

    static native long catalogOpen(long engine, String[] options);
    static native void catalogFree(long catalog);
    static native void databaseCreate(long catalog, String name, boolean ifNotExists);
    static native void databaseDrop(long catalog, String name, boolean ifExists, boolean cascade);
    static native void databaseRename(long catalog, String name, String newName);
    static native String[] databaseList(long catalog);
    static native void tableCreate(
            long catalog, String database, String name, long schema, String[] options, boolean ifNotExists);
    static native void tableDrop(long catalog, String database, String name, boolean ifExists);
    static native void tableRename(long catalog, String database, String name, String newDatabase, String newName);
    static native String[] tableList(long catalog, String database);
    static native void tableAlter(
            long catalog, String database, String name, int[] kinds, String[][] paths, String[] values);

    static native long tableOpen(long catalog, String database, String name, String[] options);
    static native long tableOpenAt(long engine, String location, String[] options);
    static native long filesOpen(long engine, long schema, String[] options);
    static native long tableWithCancel(long table, long cancel);
    static native void tableFree(long table);
    static native void tableSchema(long table, long out);
    static native byte[] tableDescribe(long table);
    static native void tableCompact(long table, String[] options);
    static native long tableExpire(long table, String[] options);
    static native void tableRollback(long table, long snapshot);
    static native void tableRollbackToTag(long table, String tag);
    static native void tableTruncate(long table);
    static native void tableDropPartitions(long table, String condition);
    static native String[] tableExpirePartitions(long table, String[] options);
    static native void tableRescale(long table, int buckets, String[] options);
    static native String[] tableRemoveOrphans(long table, String[] options);
    static native String[] tableCheck(long table, String[] options);

    static native void tagCreate(long table, String name, String[] options);
    static native void tagRename(long table, String name, String newName);
    static native void tagDelete(long table, String name);
    static native String[] tagList(long table);
    static native String[] tagExpire(long table);
    static native void branchCreate(long table, String name, String[] options);
    static native void branchDelete(long table, String name);
    static native String[] branchList(long table);
    static native void branchFastForward(long table, String name);
    static native void consumerReset(long table, String id, long nextSnapshot);
    static native void consumerDelete(long table, String id);
    static native String[] consumerList(long table);

    /** An ArrowArray and then an ArrowSchema, both released. */
    static native long batchNew();
    static native long batchSchema(long batch);
    static native long batchRows(long batch);
    static native void batchFree(long batch);
    static native byte[][] batchPack(long batch, int[] targets, int n);
    static native void batchUnpack(byte[] bytes, long out);
    static native ByteBuffer memory(long address, int length);
    static native long noRelease();

    static native boolean tableNeedsAssigner(long table);
    static native int[] tableRoute(long table, long batch, int n, boolean toAssigners);
    static native long assignerOpen(long table, int index, int n);
    static native void assignerAssign(long assigner, long batch, long out);
    static native void assignerFree(long assigner);

    static native long writerOpen(long table, String commitUser, String[] options);
    static native void writerWrite(long writer, long array, long schema);
    static native byte[] writerPrepare(long writer, long checkpoint, boolean waitCompaction);
    static native void writerFree(long writer);

    static native long committerOpen(long table, String commitUser, String[] options);
    /** Overwrites unless {@code partition} is null. */
    static native Committer.Outcome committerCommit(
            long committer, long checkpoint, byte[][] messages, String[] partition, String[] options);
    static native void committerAbort(long committer, byte[][] messages);
    static native void committerFree(long committer);

    /** A double is given by its bits in {@code numbers}. */
    static native long filterCompare(String column, int op, int[] kinds, long[] numbers, byte[][] bytes);
    static native long filterIn(String column, int[] kinds, long[] numbers, byte[][] bytes);
    static native long filterIsNull(String column);
    static native long filterJoin(long[] filters, boolean all);
    static native long filterNot(long filter);
    static native void filterFree(long filter);

    static native long scanNew(long table);
    static native void scanSelect(long scan, String[] columns);
    static native void scanWhere(long scan, String condition);
    static native void scanFilter(long scan, long filter);
    static native void scanLimit(long scan, long rows);
    static native Plan scanPlan(long scan);
    static native long scanCount(long scan);
    static native void scanRead(long scan, long out);
    static native void scanReadSplits(long scan, byte[][] splits, long out);
    static native void scanFree(long scan);

    /** An ArrowArrayStream, released. */
    static native long streamNew();
    static native void streamSchema(long stream, long out);
    /** False at the end. */
    static native boolean streamNext(long stream, long out);
    static native void streamFree(long stream);

    static native long lookupOpen(long scan, String[] options);
    static native void lookupFind(long lookup, long keys, long out);
    static native void lookupFree(long lookup);

    static native long followerOpen(long scan);
    static native long followerRestore(long scan, long position);
    static native long followerResume(long scan, byte[][] saved);
    static native byte[] followerSave(long follower);
    static native long followerNext(long follower, long timeoutMillis, long out);
    /** With no changes, the plan has no splits and its snapshot is 0, or -1 at the end. */
    static native Plan followerNextPlan(long follower, long timeoutMillis);
    static native long followerPosition(long follower);
    static native void followerAcknowledge(long follower, long position);
    static native void followerFree(long follower);
}
