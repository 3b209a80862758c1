/* The methods of forebay.Native. javac makes their declarations, so the compiler checks each signature. */

#include <stdlib.h>
#include <string.h>

#include "forebay_Native.h"
#include "marshal.h"

#define UNUSED __attribute__((unused))
#define NATIVE(type, name, ...) \
    JNIEXPORT type JNICALL Java_forebay_Native_##name(UNUSED JNIEnv *env, UNUSED jclass class, ##__VA_ARGS__)

/* Bodies. Each evaluates a call of Forebay, whose arguments may use the macros below and whose result goes to `out`. */
#define RUN(forebay_call) \
    call c = {.env = env}; \
    finish(&c, forebay_call)
#define GIVE(type, forebay_call, result) \
    type out = 0; \
    RUN(forebay_call); \
    return result
#define GIVE_HANDLE(type, forebay_call) GIVE(type *, forebay_call, J(out))
#define GIVE_NAMES(forebay_call) GIVE(forebay_names *, forebay_call, java_names(env, out))
#define GIVE_BUFFER(forebay_call) GIVE(forebay_buffer *, forebay_call, java_buffer(env, out))

#define TEXT(string) text(&c, string)
#define OPTIONS(pairs) options(&c, pairs), length(&c, pairs) / 2
#define BLOBS(arrays) blobs(&c, arrays), length(&c, arrays)
#define BATCH(pointer) &((batch *)P(pointer))->array, &((batch *)P(pointer))->schema

/* Engines */

NATIVE(jlong, engineNew, jobjectArray o) { GIVE_HANDLE(forebay_engine, forebay_engine_new(OPTIONS(o), &out)); }
NATIVE(void, engineFree, jlong engine) { forebay_engine_free(P(engine)); }
NATIVE(void, engineSetLog, jlong engine, jint level) {
    RUN(forebay_engine_set_log(P(engine), level, log_to_java, NULL));
}
NATIVE(jobjectArray, engineCounters, jlong engine) {
    size_t n = 0;
    call c = {.env = env};
    if (!finish(&c, forebay_engine_counters(P(engine), NULL, 0, &n))) return NULL;
    forebay_counter all[n];
    return finish(&c, forebay_engine_counters(P(engine), all, n, &n)) ? java_counters(env, all, (jsize)n) : NULL;
}
NATIVE(void, engineSetCredentials, jlong engine, jobject source) {
    jobject kept = (*env)->NewGlobalRef(env, source);
    call c = {.env = env};
    if (!finish(&c, forebay_engine_set_credentials(P(engine), kept ? ask_java : NULL, kept, forget_java))) {
        (*env)->DeleteGlobalRef(env, kept);
    }
}
NATIVE(void, credentialsSet, jlong answer, jstring key_id, jstring secret, jstring token, jlong expires) {
    RUN(forebay_credentials_set(P(answer), TEXT(key_id), TEXT(secret), TEXT(token), expires));
}

NATIVE(jlong, cancelNew) { GIVE_HANDLE(forebay_cancel, forebay_cancel_new(&out)); }
NATIVE(void, cancelTrigger, jlong cancel) { forebay_cancel_trigger(P(cancel)); }
NATIVE(void, cancelFree, jlong cancel) { forebay_cancel_free(P(cancel)); }

/* Catalogs */

NATIVE(jlong, catalogOpen, jlong engine, jobjectArray o) {
    GIVE_HANDLE(forebay_catalog, forebay_catalog_open(P(engine), OPTIONS(o), &out));
}
NATIVE(void, catalogFree, jlong catalog) { forebay_catalog_free(P(catalog)); }
NATIVE(void, databaseCreate, jlong catalog, jstring name, jboolean if_not_exists) {
    RUN(forebay_database_create(P(catalog), TEXT(name), if_not_exists));
}
NATIVE(void, databaseDrop, jlong catalog, jstring name, jboolean if_exists, jboolean cascade) {
    RUN(forebay_database_drop(P(catalog), TEXT(name), if_exists, cascade));
}
NATIVE(void, databaseRename, jlong catalog, jstring name, jstring new_name) {
    RUN(forebay_database_rename(P(catalog), TEXT(name), TEXT(new_name)));
}
NATIVE(jobjectArray, databaseList, jlong catalog) { GIVE_NAMES(forebay_database_list(P(catalog), &out)); }
NATIVE(void, tableCreate, jlong catalog, jstring database, jstring name, jlong schema, jobjectArray o,
       jboolean if_not_exists) {
    RUN(forebay_table_create(P(catalog), TEXT(database), TEXT(name), P(schema), OPTIONS(o), if_not_exists));
}
NATIVE(void, tableDrop, jlong catalog, jstring database, jstring name, jboolean if_exists) {
    RUN(forebay_table_drop(P(catalog), TEXT(database), TEXT(name), if_exists));
}
NATIVE(void, tableRename, jlong catalog, jstring database, jstring name, jstring new_database, jstring new_name) {
    RUN(forebay_table_rename(P(catalog), TEXT(database), TEXT(name), TEXT(new_database), TEXT(new_name)));
}
NATIVE(jobjectArray, tableList, jlong catalog, jstring database) {
    GIVE_NAMES(forebay_table_list(P(catalog), TEXT(database), &out));
}

/* NULL if any part could not be copied: a NULL value would mean something. */
static const forebay_change *changes(call *c, jintArray kinds, jobjectArray paths, jobjectArray values) {
    size_t n = length(c, kinds);
    forebay_change *all = scratch(c, n, sizeof *all);
    const jint *kind = ints(c, kinds);
    const char **value = texts(c, values);
    for (size_t i = 0; !c->thrown && i < n; i++) {
        jobjectArray path = (*c->env)->GetObjectArrayElement(c->env, paths, (jsize)i);
        all[i] = (forebay_change){kind[i], texts(c, path), length(c, path), value[i]};
        (*c->env)->DeleteLocalRef(c->env, path);
    }
    return c->thrown ? NULL : all;
}

NATIVE(void, tableAlter, jlong catalog, jstring database, jstring name, jintArray kinds, jobjectArray paths,
       jobjectArray values) {
    RUN(forebay_table_alter(P(catalog), TEXT(database), TEXT(name), changes(&c, kinds, paths, values),
                            length(&c, kinds)));
}

/* Tables */

NATIVE(jlong, tableOpen, jlong catalog, jstring database, jstring name, jobjectArray o) {
    GIVE_HANDLE(forebay_table, forebay_table_open(P(catalog), TEXT(database), TEXT(name), OPTIONS(o), &out));
}
NATIVE(jlong, tableOpenAt, jlong engine, jstring location, jobjectArray o) {
    GIVE_HANDLE(forebay_table, forebay_table_open_at(P(engine), TEXT(location), OPTIONS(o), &out));
}
NATIVE(jlong, filesOpen, jlong engine, jlong schema, jobjectArray o) {
    GIVE_HANDLE(forebay_table, forebay_files_open(P(engine), P(schema), OPTIONS(o), &out));
}
NATIVE(jlong, tableWithCancel, jlong table, jlong cancel) {
    GIVE_HANDLE(forebay_table, forebay_table_with_cancel(P(table), P(cancel), &out));
}
NATIVE(void, tableFree, jlong table) { forebay_table_free(P(table)); }
NATIVE(void, tableSchema, jlong table, jlong out) { RUN(forebay_table_schema(P(table), P(out))); }
NATIVE(jbyteArray, tableDescribe, jlong table) { GIVE_BUFFER(forebay_table_describe(P(table), &out)); }
NATIVE(void, tableCompact, jlong table, jobjectArray o) { RUN(forebay_table_compact(P(table), OPTIONS(o))); }
NATIVE(jlong, tableExpire, jlong table, jobjectArray o) {
    GIVE(uint64_t, forebay_table_expire(P(table), OPTIONS(o), &out), (jlong)out);
}
NATIVE(void, tableRollback, jlong table, jlong snapshot) { RUN(forebay_table_rollback(P(table), snapshot)); }
NATIVE(void, tableRollbackToTag, jlong table, jstring tag) { RUN(forebay_table_rollback_to_tag(P(table), TEXT(tag))); }
NATIVE(void, tableTruncate, jlong table) { RUN(forebay_table_truncate(P(table))); }
NATIVE(void, tableDropPartitions, jlong table, jstring condition) {
    RUN(forebay_table_drop_partitions(P(table), TEXT(condition)));
}
NATIVE(jobjectArray, tableExpirePartitions, jlong table, jobjectArray o) {
    GIVE_NAMES(forebay_table_expire_partitions(P(table), OPTIONS(o), &out));
}
NATIVE(void, tableRescale, jlong table, jint buckets, jobjectArray o) {
    RUN(forebay_table_rescale(P(table), buckets, OPTIONS(o)));
}
NATIVE(jobjectArray, tableRemoveOrphans, jlong table, jobjectArray o) {
    GIVE_NAMES(forebay_table_remove_orphans(P(table), OPTIONS(o), &out));
}
NATIVE(jobjectArray, tableCheck, jlong table, jobjectArray o) {
    GIVE_NAMES(forebay_table_check(P(table), OPTIONS(o), &out));
}

/* Tags, branches and consumers */

NATIVE(void, tagCreate, jlong table, jstring name, jobjectArray o) {
    RUN(forebay_tag_create(P(table), TEXT(name), OPTIONS(o)));
}
NATIVE(void, tagRename, jlong table, jstring name, jstring new_name) {
    RUN(forebay_tag_rename(P(table), TEXT(name), TEXT(new_name)));
}
NATIVE(void, tagDelete, jlong table, jstring name) { RUN(forebay_tag_delete(P(table), TEXT(name))); }
NATIVE(jobjectArray, tagList, jlong table) { GIVE_NAMES(forebay_tag_list(P(table), &out)); }
NATIVE(jobjectArray, tagExpire, jlong table) { GIVE_NAMES(forebay_tag_expire(P(table), &out)); }
NATIVE(void, branchCreate, jlong table, jstring name, jobjectArray o) {
    RUN(forebay_branch_create(P(table), TEXT(name), OPTIONS(o)));
}
NATIVE(void, branchDelete, jlong table, jstring name) { RUN(forebay_branch_delete(P(table), TEXT(name))); }
NATIVE(jobjectArray, branchList, jlong table) { GIVE_NAMES(forebay_branch_list(P(table), &out)); }
NATIVE(void, branchFastForward, jlong table, jstring name) { RUN(forebay_branch_fast_forward(P(table), TEXT(name))); }
NATIVE(void, consumerReset, jlong table, jstring id, jlong next_snapshot) {
    RUN(forebay_consumer_reset(P(table), TEXT(id), next_snapshot));
}
NATIVE(void, consumerDelete, jlong table, jstring id) { RUN(forebay_consumer_delete(P(table), TEXT(id))); }
NATIVE(jobjectArray, consumerList, jlong table) { GIVE_NAMES(forebay_consumer_list(P(table), &out)); }

/* Batches */

static jlong rows(jlong pointer) {
    const struct ArrowArray *array = &((batch *)P(pointer))->array;
    return array->release ? array->length : 0;
}

static void no_release(UNUSED void *lent) {}

NATIVE(jlong, batchNew) { return J(allocate(env, sizeof(batch))); }
NATIVE(jlong, batchSchema, jlong pointer) { return J(&((batch *)P(pointer))->schema); }
NATIVE(jlong, batchRows, jlong pointer) { return rows(pointer); }
NATIVE(void, batchFree, jlong pointer) {
    batch *owned = P(pointer);
    if (owned->array.release) owned->array.release(&owned->array);
    if (owned->schema.release) owned->schema.release(&owned->schema);
    free(owned);
}
NATIVE(jobjectArray, batchPack, jlong pointer, jintArray targets, jint n) {
    forebay_buffer **parts = allocate(env, (size_t)n * sizeof *parts);
    if (!parts) return NULL;
    RUN(forebay_batch_pack(BATCH(pointer), (const uint32_t *)ints(&c, targets), (uint32_t)n, parts));
    jobjectArray packed = java_buffers(env, parts, n);
    free(parts);
    return packed;
}
NATIVE(void, batchUnpack, jbyteArray bytes, jlong out) {
    call c = {.env = env};
    size_t len = length(&c, bytes);
    /* Unpacking never blocks or calls back, so it may read the array in place. */
    void *data = len ? (*env)->GetPrimitiveArrayCritical(env, bytes, NULL) : NULL;
    if (len && !data) return;
    forebay_error *error = forebay_batch_unpack((forebay_bytes){data, len}, BATCH(out));
    if (data) (*env)->ReleasePrimitiveArrayCritical(env, bytes, data, JNI_ABORT);
    finish(&c, error);
}
NATIVE(jobject, memory, jlong address, jint size) { return (*env)->NewDirectByteBuffer(env, P(address), size); }
NATIVE(jlong, noRelease) { return J(no_release); }

/* Writing */

NATIVE(jboolean, tableNeedsAssigner, jlong table) { return forebay_table_needs_assigner(P(table)); }
NATIVE(jintArray, tableRoute, jlong table, jlong pointer, jint n, jboolean to_assigners) {
    jintArray targets = (*env)->NewIntArray(env, (jsize)rows(pointer));
    jint *out = targets ? (*env)->GetIntArrayElements(env, targets, NULL) : NULL;
    if (!out) return NULL;
    RUN((to_assigners ? forebay_table_route_to_assigners : forebay_table_route_to_writers)(
        P(table), BATCH(pointer), (uint32_t)n, (uint32_t *)out));
    (*env)->ReleaseIntArrayElements(env, targets, out, 0);
    return targets;
}
NATIVE(jlong, assignerOpen, jlong table, jint index, jint n) {
    GIVE_HANDLE(forebay_assigner, forebay_assigner_open(P(table), (uint32_t)index, (uint32_t)n, &out));
}
NATIVE(void, assignerAssign, jlong assigner, jlong pointer, jlong out) {
    RUN(forebay_assigner_assign(P(assigner), BATCH(pointer), BATCH(out)));
}
NATIVE(void, assignerFree, jlong assigner) { forebay_assigner_free(P(assigner)); }

NATIVE(jlong, writerOpen, jlong table, jstring user, jobjectArray o) {
    GIVE_HANDLE(forebay_writer, forebay_writer_open(P(table), TEXT(user), OPTIONS(o), &out));
}
NATIVE(void, writerWrite, jlong writer, jlong array, jlong schema) {
    RUN(forebay_writer_write(P(writer), P(array), P(schema)));
}
NATIVE(jbyteArray, writerPrepare, jlong writer, jlong checkpoint, jboolean wait_compaction) {
    GIVE_BUFFER(forebay_writer_prepare(P(writer), checkpoint, wait_compaction, &out));
}
NATIVE(void, writerFree, jlong writer) { forebay_writer_free(P(writer)); }

NATIVE(jlong, committerOpen, jlong table, jstring user, jobjectArray o) {
    GIVE_HANDLE(forebay_committer, forebay_committer_open(P(table), TEXT(user), OPTIONS(o), &out));
}
NATIVE(jobject, committerCommit, jlong committer, jlong checkpoint, jobjectArray messages, jobjectArray partition,
       jobjectArray o) {
    int64_t snapshot = 0;
    bool applied = false;
    RUN(partition ? forebay_committer_overwrite(P(committer), checkpoint, BLOBS(messages), OPTIONS(partition),
                                                OPTIONS(o), &snapshot, &applied)
                  : forebay_committer_commit(P(committer), checkpoint, BLOBS(messages), OPTIONS(o), &snapshot,
                                             &applied));
    return java_outcome(env, snapshot, applied);
}
NATIVE(void, committerAbort, jlong committer, jobjectArray messages) {
    RUN(forebay_committer_abort(P(committer), BLOBS(messages)));
}
NATIVE(void, committerFree, jlong committer) { forebay_committer_free(P(committer)); }

/* Filters */

static const forebay_value *values(call *c, jintArray kinds, jlongArray numbers, jobjectArray bytes) {
    size_t n = length(c, kinds);
    forebay_value *all = scratch(c, n, sizeof *all);
    const jint *kind = ints(c, kinds);
    const jlong *number = longs(c, numbers);
    const forebay_bytes *blob = blobs(c, bytes);
    if (c->thrown || length(c, numbers) != n || length(c, bytes) != n) return NULL;
    for (size_t i = 0; i < n; i++) {
        all[i] = (forebay_value){.kind = kind[i], .integer = number[i], .bytes = blob[i]};
        memcpy(&all[i].real, &number[i], sizeof all[i].real);
    }
    return n ? all : NULL;
}

NATIVE(jlong, filterCompare, jstring column, jint op, jintArray kinds, jlongArray numbers, jobjectArray bytes) {
    GIVE_HANDLE(forebay_filter, forebay_filter_compare(TEXT(column), op, values(&c, kinds, numbers, bytes), &out));
}
NATIVE(jlong, filterIn, jstring column, jintArray kinds, jlongArray numbers, jobjectArray bytes) {
    GIVE_HANDLE(forebay_filter,
                forebay_filter_in(TEXT(column), values(&c, kinds, numbers, bytes), length(&c, kinds), &out));
}
NATIVE(jlong, filterIsNull, jstring column) { GIVE_HANDLE(forebay_filter, forebay_filter_is_null(TEXT(column), &out)); }
NATIVE(jlong, filterJoin, jlongArray filters, jboolean all) {
    _Static_assert(sizeof(jlong) == sizeof(forebay_filter *), "an array of jlong is one of pointers");
    GIVE_HANDLE(forebay_filter, (all ? forebay_filter_and : forebay_filter_or)(
                                    (const forebay_filter *const *)longs(&c, filters), length(&c, filters), &out));
}
NATIVE(jlong, filterNot, jlong filter) { GIVE_HANDLE(forebay_filter, forebay_filter_not(P(filter), &out)); }
NATIVE(void, filterFree, jlong filter) { forebay_filter_free(P(filter)); }

/* Reading */

NATIVE(jlong, scanNew, jlong table) { GIVE_HANDLE(forebay_scan, forebay_scan_new(P(table), &out)); }
NATIVE(void, scanSelect, jlong scan, jobjectArray columns) {
    RUN(forebay_scan_select(P(scan), texts(&c, columns), length(&c, columns)));
}
NATIVE(void, scanWhere, jlong scan, jstring condition) { RUN(forebay_scan_where(P(scan), TEXT(condition))); }
NATIVE(void, scanFilter, jlong scan, jlong filter) { RUN(forebay_scan_filter(P(scan), P(filter))); }
NATIVE(void, scanLimit, jlong scan, jlong limit) { RUN(forebay_scan_limit(P(scan), (uint64_t)limit)); }
NATIVE(jobject, scanPlan, jlong scan) {
    GIVE(forebay_plan *, forebay_scan_plan(P(scan), &out), java_plan(env, forebay_plan_snapshot(out), out));
}
NATIVE(jlong, scanCount, jlong scan) { GIVE(uint64_t, forebay_scan_count(P(scan), &out), (jlong)out); }
NATIVE(void, scanRead, jlong scan, jlong out) { RUN(forebay_scan_read(P(scan), P(out))); }
NATIVE(void, scanReadSplits, jlong scan, jobjectArray splits, jlong out) {
    RUN(forebay_scan_read_splits(P(scan), BLOBS(splits), P(out)));
}
NATIVE(void, scanFree, jlong scan) { forebay_scan_free(P(scan)); }

NATIVE(jlong, streamNew) { return J(allocate(env, sizeof(struct ArrowArrayStream))); }
NATIVE(void, streamSchema, jlong pointer, jlong out) {
    struct ArrowArrayStream *stream = P(pointer);
    RUN(stream->get_schema(stream, P(out)) ? forebay_stream_error(stream) : NULL);
}
NATIVE(jboolean, streamNext, jlong pointer, jlong out) {
    struct ArrowArrayStream *stream = P(pointer);
    struct ArrowArray *array = P(out);
    int failed;
    while (!(failed = stream->get_next(stream, array)) && array->release && array->length == 0) array->release(array);
    RUN(failed ? forebay_stream_error(stream) : NULL);
    return !failed && array->release;
}
NATIVE(void, streamFree, jlong pointer) {
    struct ArrowArrayStream *stream = P(pointer);
    if (stream->release) stream->release(stream);
    free(stream);
}

NATIVE(jlong, lookupOpen, jlong scan, jobjectArray o) {
    GIVE_HANDLE(forebay_lookup, forebay_lookup_open(P(scan), OPTIONS(o), &out));
}
NATIVE(void, lookupFind, jlong lookup, jlong keys, jlong out) {
    RUN(forebay_lookup_find(P(lookup), BATCH(keys), P(out)));
}
NATIVE(void, lookupFree, jlong lookup) { forebay_lookup_free(P(lookup)); }

NATIVE(jlong, followerOpen, jlong scan) { GIVE_HANDLE(forebay_follower, forebay_follower_open(P(scan), &out)); }
NATIVE(jlong, followerRestore, jlong scan, jlong position) {
    GIVE_HANDLE(forebay_follower, forebay_follower_restore(P(scan), position, &out));
}
NATIVE(jlong, followerResume, jlong scan, jobjectArray saved) {
    GIVE_HANDLE(forebay_follower, forebay_follower_resume(P(scan), blobs(&c, saved), &out));
}
NATIVE(jbyteArray, followerSave, jlong follower) { GIVE_BUFFER(forebay_follower_save(P(follower), &out)); }
NATIVE(jlong, followerNext, jlong follower, jlong timeout, jlong stream) {
    GIVE(int64_t, forebay_follower_next(P(follower), timeout, &out, P(stream)), out);
}
NATIVE(jobject, followerNextPlan, jlong follower, jlong timeout) {
    int64_t snapshot = 0;
    GIVE(forebay_plan *, forebay_follower_next_plan(P(follower), timeout, &snapshot, &out),
         java_plan(env, snapshot, out));
}
NATIVE(jlong, followerPosition, jlong follower) { GIVE(int64_t, forebay_follower_position(P(follower), &out), out); }
NATIVE(void, followerAcknowledge, jlong follower, jlong position) {
    RUN(forebay_follower_acknowledge(P(follower), position));
}
NATIVE(void, followerFree, jlong follower) { forebay_follower_free(P(follower)); }
