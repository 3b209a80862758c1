/*
 * Forebay: an embeddable storage engine for Apache Paimon tables. SPDX-License-Identifier: Apache-2.0
 * Made by cbindgen from src/ffi with `make generate`.
 *
 * These rules hold for every call, beside what its own comment says.
 *
 * Errors. A call that can fail returns NULL on success, or an error that the caller frees. Outputs come last, and are
 * written only on success. Any call may fail with INVALID for a NULL argument or text that is not UTF-8, and with
 * INTERNAL. One that touches files may fail with UNAVAILABLE, DENIED or CORRUPT. No panic or signal reaches the host,
 * and nothing is printed.
 *
 * Ownership. Arguments are borrowed for the call. The caller owns each handle that it gets through an output, and
 * frees it once, with the `_free` of its type, which accepts NULL. What is made from a handle keeps alive what it
 * needs, so any order of frees works, streams and batches included. An array may be NULL if its length is 0.
 *
 * Threads. Any thread may use any handle, also while another does, except to free it. Each handle's comment says
 * whether calls run side by side or take turns. Calls block until their work is done. A host's callbacks run only
 * on its own threads, except the one for credentials. A handle inherited across `fork` fails with INVALID in the child,
 * which can open its own.
 */

#ifndef FOREBAY_H
#define FOREBAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The Arrow C Data and C Stream Interfaces, as their specification gives them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/**
 * Adds a nullable column, last among its siblings. `value` is its type in SQL, such as `ARRAY<ROW<x INT>>`.
 */
#define FOREBAY_CHANGE_ADD_COLUMN 0

/**
 * Drops a column. One that is added later under its name does not have its values.
 */
#define FOREBAY_CHANGE_DROP_COLUMN 1

/**
 * `value` is the new name, which the primary key and the options follow.
 */
#define FOREBAY_CHANGE_RENAME_COLUMN 2

/**
 * Puts a column after the sibling that `value` names, or first for NULL.
 */
#define FOREBAY_CHANGE_MOVE_AFTER 3

/**
 * Puts a column before the sibling that `value` names, or last for NULL.
 */
#define FOREBAY_CHANGE_MOVE_BEFORE 4

/**
 * `value` is the new type in SQL. Stored values are cast as they are read. A NOT NULL column stays so.
 */
#define FOREBAY_CHANGE_TYPE 5

/**
 * Lets a column hold NULL.
 */
#define FOREBAY_CHANGE_NULLABLE 6

/**
 * Needs the option `alter-column-null-to-not-null.disabled` = `false`. Stored rows are not checked.
 */
#define FOREBAY_CHANGE_NOT_NULL 7

/**
 * `value` is a column's comment, or with an empty path the table's. NULL removes it.
 */
#define FOREBAY_CHANGE_COMMENT 8

/**
 * `value` is what writers put in the place of NULL, as text. NULL removes it.
 */
#define FOREBAY_CHANGE_DEFAULT 9

/**
 * Sets the option whose key is the path's one name to `value`. NULL removes it.
 */
#define FOREBAY_CHANGE_OPTION 10

/**
 * The version of this ABI. It changes only with the library's soname.
 */
#define FOREBAY_ABI_VERSION 1

/**
 * The input is wrong: fix the call.
 */
#define FOREBAY_INVALID 1

/**
 * A database, table, snapshot or file is missing.
 */
#define FOREBAY_NOT_FOUND 2

/**
 * The name is taken.
 */
#define FOREBAY_EXISTS 3

/**
 * The table or call needs a feature that Forebay lacks, which the message names.
 */
#define FOREBAY_UNSUPPORTED 4

/**
 * Another writer changed the same data first: reopen the writer and write the rows again.
 */
#define FOREBAY_CONFLICT 5

/**
 * The store failed, and may work later.
 */
#define FOREBAY_UNAVAILABLE 6

/**
 * The store refused access.
 */
#define FOREBAY_DENIED 7

/**
 * A stored file, which the message names, does not parse.
 */
#define FOREBAY_CORRUPT 8

/**
 * A batch holds 2 GiB of strings, or a sort has 2^31 rows. Use smaller batches.
 */
#define FOREBAY_OVER_BUDGET 9

/**
 * The table's cancel token was triggered.
 */
#define FOREBAY_CANCELLED 10

/**
 * A commit may have landed wholly, in part or not at all: repeat it with the same arguments.
 */
#define FOREBAY_COMMIT_UNKNOWN 11

/**
 * A bug in Forebay.
 */
#define FOREBAY_INTERNAL 12

/**
 * SQL's NULL.
 */
#define FOREBAY_VALUE_NULL 0

/**
 * True unless `integer` is 0.
 */
#define FOREBAY_VALUE_BOOL 1

/**
 * In `integer`.
 */
#define FOREBAY_VALUE_INT 2

/**
 * In `real`.
 */
#define FOREBAY_VALUE_DOUBLE 3

/**
 * UTF-8 in `bytes`: a string, or a decimal, date, time or timestamp as SQL spells it.
 */
#define FOREBAY_VALUE_TEXT 4

/**
 * In `bytes`.
 */
#define FOREBAY_VALUE_BINARY 5

/**
 * `=`
 */
#define FOREBAY_OP_EQ 0

/**
 * `<>`
 */
#define FOREBAY_OP_NE 1

/**
 * `<`
 */
#define FOREBAY_OP_LT 2

/**
 * `<=`
 */
#define FOREBAY_OP_LE 3

/**
 * `>`
 */
#define FOREBAY_OP_GT 4

/**
 * `>=`
 */
#define FOREBAY_OP_GE 5

/**
 * `LIKE`, where a backslash makes the next character plain.
 */
#define FOREBAY_OP_LIKE 6

/**
 * A bug in Forebay.
 */
#define FOREBAY_LOG_ERROR 1

/**
 * A failure that no call reports, or that a call got past.
 */
#define FOREBAY_LOG_WARN 2

/**
 * A change to a table, such as a snapshot or an expiry.
 */
#define FOREBAY_LOG_INFO 3

/**
 * A step of the work, such as a flush, a compaction or a lost race.
 */
#define FOREBAY_LOG_DEBUG 4

/**
 * Gives keys their dynamic buckets. Calls on it take turns.
 */
typedef struct forebay_assigner forebay_assigner;

/**
 * Owns bytes that Forebay made. It never changes, so any thread may read it.
 */
typedef struct forebay_buffer forebay_buffer;

/**
 * Stops the work of the tables that carry it.
 */
typedef struct forebay_cancel forebay_cancel;

/**
 * A warehouse of databases. Calls on it run side by side.
 */
typedef struct forebay_catalog forebay_catalog;

/**
 * Makes snapshots from commit messages. Calls on it take turns.
 */
typedef struct forebay_committer forebay_committer;

/**
 * Where a credentials callback puts its answer. It is valid only during that call.
 */
typedef struct forebay_credentials forebay_credentials;

/**
 * Owns threads, a memory budget and a cache, which all catalogs opened with it share.
 */
typedef struct forebay_engine forebay_engine;

/**
 * Why a call failed. It never changes, so any thread may read it.
 */
typedef struct forebay_error forebay_error;

/**
 * A condition with SQL's meaning, for any table. It never changes, and keeps nothing of what it was built from.
 */
typedef struct forebay_filter forebay_filter;

/**
 * Gives a table's changes, snapshot by snapshot. Calls on it take turns.
 */
typedef struct forebay_follower forebay_follower;

/**
 * Finds rows by their primary key. Calls on it take turns.
 */
typedef struct forebay_lookup forebay_lookup;

/**
 * Owns a list of names. It never changes, so any thread may read it.
 */
typedef struct forebay_names forebay_names;

/**
 * The splits of one snapshot. It never changes, so any thread may read it.
 */
typedef struct forebay_plan forebay_plan;

/**
 * What to read: columns, conditions and a limit. It can be read any number of times, and changing it does not change
 * the streams, plans and followers already made from it. Reads of it run side by side.
 */
typedef struct forebay_scan forebay_scan;

/**
 * A table, with the columns and options that it had when it was opened. Calls on it run side by side.
 */
typedef struct forebay_table forebay_table;

/**
 * Turns batches into files, and those into commit messages. Calls on it take turns.
 */
typedef struct forebay_writer forebay_writer;

/**
 * A change to a table's schema. `kind` is a `FOREBAY_CHANGE_`, and says what `value` is. All is borrowed for the call.
 *
 * `path` names a column and then what is within it: a ROW's member, an array's `element` or a map's `value`.
 */
typedef struct forebay_change {
    int32_t kind;
    const char *const *path;
    size_t n_path;
    const char *value;
} forebay_change;

/**
 * An option, in Paimon's spelling. Both strings are borrowed for the call. Of two with one key, the later counts.
 */
typedef struct forebay_option {
    const char *key;
    const char *value;
} forebay_option;

/**
 * Bytes that are always borrowed. `data` may be NULL if `len` is 0.
 */
typedef struct forebay_bytes {
    const uint8_t *data;
    size_t len;
} forebay_bytes;

/**
 * Asked for the credentials of `resource`, which is `oss://BUCKET`, `s3://BUCKET` or `maxcompute://PROJECT`. It
 * answers with `forebay_credentials_set` and returns true; returns true with no answer to leave the resource to the
 * environment's variables; or returns false if it failed. It must call nothing else of Forebay's.
 *
 * Unlike a batch's release, it may run on one of Forebay's threads, since credentials can expire during a compaction.
 * Its calls take turns.
 */
typedef bool (*forebay_credentials_callback)(void *context, const char *resource, struct forebay_credentials *out);

/**
 * Lets go of a callback's context.
 */
typedef void (*forebay_release_callback)(void *context);

/**
 * A constant. `kind` is a `FOREBAY_VALUE_`, and says which other field is read.
 */
typedef struct forebay_value {
    int32_t kind;
    int64_t integer;
    double real;
    struct forebay_bytes bytes;
} forebay_value;

/**
 * Takes one line of a log, in UTF-8, which is valid until it returns. It must not throw, and may call Forebay.
 */
typedef void (*forebay_log_callback)(void *context, int32_t level, const char *message);

/**
 * A counter's value. `name` stays valid for as long as the process runs.
 */
typedef struct forebay_counter {
    const char *name;
    int64_t value;
    /**
     * Whether it is a present level, which can fall, and not a total since the engine started.
     */
    bool is_gauge;
} forebay_counter;

/**
 * A part of a plan. Its pointers are valid until the plan is freed.
 */
typedef struct forebay_split {
    /**
     * What `forebay_scan_read_splits` takes, in any process. It is versioned, and can be stored.
     */
    struct forebay_bytes bytes;
    /**
     * Such as `dt=20240108`. Empty if the table has no partitions.
     */
    const char *partition;
    int32_t bucket;
    int64_t file_count;
    /**
     * The rows in the files, before any are merged, deleted or filtered.
     */
    int64_t row_count;
    int64_t file_bytes;
} forebay_split;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Applies the changes in order, as one new schema or not at all. If another change comes first, they are applied on
 * top of it. `name` may be `TABLE$branch_NAME`. Open handles keep their columns, and their writers may go on.
 *
 * Errors: NOT_FOUND for the table or a column; EXISTS for a column's name; INVALID for a change to a key or partition
 * column, a type with no cast, or an option that stored rows rely on; UNSUPPORTED for a feature that Forebay lacks.
 */
struct forebay_error *forebay_table_alter(const struct forebay_catalog *catalog,
                                          const char *database,
                                          const char *name,
                                          const struct forebay_change *changes,
                                          size_t n);

/**
 * The coded error of a stream whose `get_next` or `get_schema` has failed, for the caller to free. NULL if it has not
 * failed, has been released, or is not Forebay's. A stream that has failed fails again, and never reports an end.
 */
struct forebay_error *forebay_stream_error(const struct ArrowArrayStream *stream);

/**
 * Opens a catalog. A NULL engine means one default engine that the process shares.
 *
 * Options: `warehouse`, a directory or a URL of `s3://` or `oss://` (required, and made with the first database);
 * `type` = `paimon`; `metastore` = `filesystem` or `maxcompute`; `table-default.KEY`, an option that new tables start
 * with; and `s3.*`, `fs.oss.*`, `maxcompute.*` and `single-writer`, which docs/cloud.md lists.
 *
 * Errors: INVALID without `warehouse`, an endpoint or credentials; DENIED for wrong credentials; UNSUPPORTED for another store or metastore.
 */
struct forebay_error *forebay_catalog_open(const struct forebay_engine *engine,
                                           const struct forebay_option *options,
                                           size_t n_options,
                                           struct forebay_catalog **out);

/**
 * Frees a catalog. No file is deleted.
 */
void forebay_catalog_free(struct forebay_catalog *catalog);

/**
 * Creates a database. The one named `default` exists without being created.
 *
 * Errors: EXISTS; INVALID for a name that is blank, starts with a dot or holds a slash.
 */
struct forebay_error *forebay_database_create(const struct forebay_catalog *catalog,
                                              const char *name,
                                              bool if_not_exists);

/**
 * Drops a database and deletes its files.
 *
 * Errors: NOT_FOUND; INVALID if it holds tables and `cascade` is false.
 */
struct forebay_error *forebay_database_drop(const struct forebay_catalog *catalog,
                                            const char *name,
                                            bool if_exists,
                                            bool cascade);

/**
 * Renames a database. Handles of its tables must be opened again.
 *
 * Errors: NOT_FOUND; EXISTS.
 */
struct forebay_error *forebay_database_rename(const struct forebay_catalog *catalog,
                                              const char *name,
                                              const char *new_name);

/**
 * Lists the databases in order.
 */
struct forebay_error *forebay_database_list(const struct forebay_catalog *catalog, struct forebay_names **out);

/**
 * Creates a table. `columns` is a struct schema, and is borrowed.
 *
 * A field's metadata `paimon.type` gives a type that Arrow cannot spell, such as `VARCHAR(10)`, `TIMESTAMP(4)` or
 * `MULTISET<INT>`, and `paimon.comment` gives a comment. The options `primary-key` = `dt,id`, `partition` = `dt` and
 * `comment` go into the schema, and key columns become NOT NULL. Other options are stored, unknown ones too, except
 * those that say how to reach a store, which may be secrets.
 *
 * Errors: EXISTS; NOT_FOUND for the database; INVALID for columns or options that do not go together; UNSUPPORTED for
 * a type or feature that Forebay lacks.
 */
struct forebay_error *forebay_table_create(const struct forebay_catalog *catalog,
                                           const char *database,
                                           const char *name,
                                           const struct ArrowSchema *columns,
                                           const struct forebay_option *options,
                                           size_t n_options,
                                           bool if_not_exists);

/**
 * Drops a table and deletes its files. Commits through its open handles then fail with NOT_FOUND.
 *
 * Errors: NOT_FOUND.
 */
struct forebay_error *forebay_table_drop(const struct forebay_catalog *catalog,
                                         const char *database,
                                         const char *name,
                                         bool if_exists);

/**
 * Renames a table, or moves it to another database. Its handles must be opened again.
 *
 * Errors: NOT_FOUND; EXISTS.
 */
struct forebay_error *forebay_table_rename(const struct forebay_catalog *catalog,
                                           const char *database,
                                           const char *name,
                                           const char *new_database,
                                           const char *new_name);

/**
 * Lists a database's tables in order.
 *
 * Errors: NOT_FOUND.
 */
struct forebay_error *forebay_table_list(const struct forebay_catalog *catalog,
                                         const char *database,
                                         struct forebay_names **out);

/**
 * Opens a committer. `commit_user` names one job, and stays the same across its restarts. The options are table
 * options, for this committer.
 *
 * Errors: UNSUPPORTED for a table with a feature that Forebay cannot write.
 */
struct forebay_error *forebay_committer_open(const struct forebay_table *table,
                                             const char *commit_user,
                                             const struct forebay_option *options,
                                             size_t n_options,
                                             struct forebay_committer **out);

/**
 * Commits the messages of any number of writers, which it borrows. Checkpoints start at 0 or above, and grow for each
 * commit user. The new rows land in one atomic, durable snapshot, and compaction follows in a second. A race with
 * another committer is retried. A checkpoint with no changes, no new watermark and no properties makes no snapshot.
 *
 * It is safe to repeat: only what is missing is applied. `out_applied` says whether anything was. `out_snapshot` gets
 * the last snapshot made, or else the latest, or 0. Both may be NULL.
 *
 * Options: `watermark`, an integer; `property.NAME`, stored in the snapshot.
 *
 * Errors: CONFLICT if another writer changed one of the same keys since this one flushed; INVALID for a damaged
 * message, or for new rows under a checkpoint that the user has passed; NOT_FOUND if a message's files are gone;
 * COMMIT_UNKNOWN, after which the call must be repeated. After any other error no rows have been added.
 */
struct forebay_error *forebay_committer_commit(struct forebay_committer *committer,
                                               int64_t checkpoint,
                                               const struct forebay_bytes *messages,
                                               size_t n,
                                               const struct forebay_option *options,
                                               size_t n_options,
                                               int64_t *out_snapshot,
                                               bool *out_applied);

/**
 * Like `forebay_committer_commit`, but the snapshot also deletes the rows that it replaces. The writers should have
 * been opened with `overwrite` = `true`.
 *
 * `partition` holds column and value pairs, and may be empty. All partitions that match are replaced, unless the table
 * has partitions and `dynamic-partition-overwrite` is on, as by default: then only those that the messages write to.
 *
 * Errors: also INVALID if a message writes to a partition that does not match.
 */
struct forebay_error *forebay_committer_overwrite(struct forebay_committer *committer,
                                                  int64_t checkpoint,
                                                  const struct forebay_bytes *messages,
                                                  size_t n,
                                                  const struct forebay_option *partition,
                                                  size_t n_partition,
                                                  const struct forebay_option *options,
                                                  size_t n_options,
                                                  int64_t *out_snapshot,
                                                  bool *out_applied);

/**
 * Deletes the files of messages that will never be committed. Their writers may go on. It is safe to repeat, but must
 * not run while the same messages are being committed.
 *
 * Errors: INVALID if a message has been committed, in which case nothing is deleted.
 */
struct forebay_error *forebay_committer_abort(struct forebay_committer *committer,
                                              const struct forebay_bytes *messages,
                                              size_t n);

/**
 * Frees a committer.
 */
void forebay_committer_free(struct forebay_committer *committer);

/**
 * Sets the callback that supplies credentials for the buckets and projects that options give none for, or with NULL
 * removes it. A NULL engine means the default one. Set it before opening what needs it.
 *
 * It is asked on a resource's first use, five minutes before what it gave expires, and when the service refuses
 * that. `release`, which may be NULL, gets `context` on any thread once the callback has been replaced or the engine
 * and all made from it are gone. If this call fails, or `callback` is NULL, `release` is not called.
 */
struct forebay_error *forebay_engine_set_credentials(const struct forebay_engine *engine,
                                                     forebay_credentials_callback callback,
                                                     void *context,
                                                     forebay_release_callback release);

/**
 * Answers a credentials callback. The strings are copied. `token` is that of temporary credentials, or NULL.
 * `expires_millis` counts from the epoch, and is 0 if they do not expire.
 */
struct forebay_error *forebay_credentials_set(struct forebay_credentials *credentials,
                                              const char *key_id,
                                              const char *secret,
                                              const char *token,
                                              int64_t expires_millis);

/**
 * The `FOREBAY_ABI_VERSION` of the library that is loaded.
 */
uint32_t forebay_abi_version(void);

/**
 * Starts an engine.
 *
 * Options: `threads`, the size of the pool for a host's calls and of the one for compaction (default: the cores);
 * `memory`, the budget for write buffers, the cache and work in flight (default: `1 gb`).
 *
 * Errors: INVALID for an unknown option, with a suggestion; UNAVAILABLE if threads cannot be started.
 */
struct forebay_error *forebay_engine_new(const struct forebay_option *options,
                                         size_t n_options,
                                         struct forebay_engine **out);

/**
 * Frees an engine, and turns off its log. Its threads end once nothing made from it is left.
 */
void forebay_engine_free(struct forebay_engine *engine);

/**
 * Makes a cancel token for `forebay_table_with_cancel`.
 */
struct forebay_error *forebay_cancel_new(struct forebay_cancel **out);

/**
 * Makes running and later work under this token fail with CANCELLED. It does not wait, and cannot be undone.
 * NULL is ignored.
 */
void forebay_cancel_trigger(const struct forebay_cancel *cancel);

/**
 * Frees a cancel token, without triggering it.
 */
void forebay_cancel_free(struct forebay_cancel *cancel);

/**
 * One of the `FOREBAY_` error codes, or 0 for NULL.
 */
int32_t forebay_error_code(const struct forebay_error *error);

/**
 * The cause, in UTF-8, valid until the error is freed. Empty for NULL.
 */
const char *forebay_error_message(const struct forebay_error *error);

/**
 * Frees an error.
 */
void forebay_error_free(struct forebay_error *error);

/**
 * Opens a directory of plain files, or one file, as a table. A NULL engine means the default one. `columns` is a
 * struct schema as for `forebay_table_create`, and is borrowed. If it is NULL, the columns are those of the first file,
 * and then a STRING for each `key=value` directory that the file lies in.
 *
 * Options, as in Flink's filesystem connector: `path` and `format` (required), which is `parquet`, `orc`, `avro`,
 * `csv`, `json` or `raw`; `partition` = `dt,hour`; `metadata-columns`, a list of `KEY` or `COLUMN=KEY` with the keys
 * `file.path`, `file.name`, `file.size` and `file.modification-time`, which are added to the columns if those lack
 * them and are left out of written batches; those of the store; and the others in docs/file-tables.md.
 *
 * The table has scans, plans, followers, writers and committers, and `forebay_table_remove_orphans`. It has no
 * snapshots: a plan's and a commit's is 0, a follower numbers its results from 1, and a split's `row_count` is 0. A
 * follower gives the files that are there and then each new one, and is saved with `forebay_follower_save`. A commit
 * makes each file appear whole, but not all at one instant. ORC cannot be written.
 *
 * Errors: INVALID for options or columns; UNSUPPORTED for an option that Forebay lacks, or a type that the format does;
 * without columns, NOT_FOUND if there is no file with rows, and CORRUPT.
 */
struct forebay_error *forebay_files_open(const struct forebay_engine *engine,
                                         const struct ArrowSchema *columns,
                                         const struct forebay_option *options,
                                         size_t n_options,
                                         struct forebay_table **out);

/**
 * Makes `column op value`, where `op` is a `FOREBAY_OP_`.
 *
 * Errors: INVALID for an unknown operator or kind of value.
 */
struct forebay_error *forebay_filter_compare(const char *column,
                                             int32_t op,
                                             const struct forebay_value *value,
                                             struct forebay_filter **out);

/**
 * Makes `column IN (values)`.
 *
 * Errors: INVALID for an unknown kind of value.
 */
struct forebay_error *forebay_filter_in(const char *column,
                                        const struct forebay_value *values,
                                        size_t n,
                                        struct forebay_filter **out);

/**
 * Makes `column IS NULL`.
 */
struct forebay_error *forebay_filter_is_null(const char *column, struct forebay_filter **out);

/**
 * Makes the AND of filters, which it borrows. That of none is true.
 *
 * Errors: INVALID beyond 200 levels of nesting or 100,000 tests.
 */
struct forebay_error *forebay_filter_and(const struct forebay_filter *const *filters,
                                         size_t n,
                                         struct forebay_filter **out);

/**
 * Makes the OR of filters, which it borrows. That of none is false.
 *
 * Errors: INVALID beyond 200 levels of nesting or 100,000 tests.
 */
struct forebay_error *forebay_filter_or(const struct forebay_filter *const *filters,
                                        size_t n,
                                        struct forebay_filter **out);

/**
 * Makes the NOT of a filter, which it borrows.
 *
 * Errors: INVALID beyond 200 levels of nesting.
 */
struct forebay_error *forebay_filter_not(const struct forebay_filter *filter, struct forebay_filter **out);

/**
 * Frees a filter.
 */
void forebay_filter_free(struct forebay_filter *filter);

/**
 * Opens a follower with the scan's columns and conditions, and chooses its start now. By default its first result is
 * the current state, as +I rows. With the table option `scan.mode` = `latest` it starts after that state, and with
 * `scan.snapshot-id` it starts with that snapshot's changes. Progress stored under `consumer-id` goes before either.
 *
 * Errors: INVALID for a scan with a limit, start options that do not go together, or a start at a tag or watermark.
 */
struct forebay_error *forebay_follower_open(const struct forebay_scan *scan, struct forebay_follower **out);

/**
 * Opens a follower at a position that `forebay_follower_position` gave. For 0 it starts as `forebay_follower_open`.
 *
 * Errors: INVALID for a position below 0, or a scan with a limit.
 */
struct forebay_error *forebay_follower_restore(const struct forebay_scan *scan,
                                               int64_t position,
                                               struct forebay_follower **out);

/**
 * Gives the next snapshot's changes as a stream, for the caller to release, with the int8 column `_ROW_KIND` last.
 * Snapshots with no changes are passed over. It waits up to `timeout_ms`: not at all for 0, and without limit below 0.
 *
 * If none comes in time, `*out` is left released and `*out_snapshot` is 0. At a bounded follower's end it is -1.
 *
 * Errors: NOT_FOUND if the next snapshot has expired; CONFLICT if the table was rolled back past what it has given;
 * CANCELLED. After an error the follower has not moved.
 */
struct forebay_error *forebay_follower_next(struct forebay_follower *follower,
                                            int64_t timeout_ms,
                                            int64_t *out_snapshot,
                                            struct ArrowArrayStream *out);

/**
 * Like `forebay_follower_next`, but gives the changes as a plan. `*out` is NULL if there are none.
 */
struct forebay_error *forebay_follower_next_plan(struct forebay_follower *follower,
                                                 int64_t timeout_ms,
                                                 int64_t *out_snapshot,
                                                 struct forebay_plan **out);

/**
 * Gives the position after all that the follower has given, for a host to save with its checkpoint: the id of the
 * next snapshot, or 0 before the initial state.
 *
 * Errors: INVALID for a table of plain files, which needs `forebay_follower_save`.
 */
struct forebay_error *forebay_follower_position(const struct forebay_follower *follower, int64_t *out);

/**
 * Gives the position after all that the follower has given as bytes, which are versioned and can be stored. It works
 * for every kind of table. For plain files they list each file that has been given.
 */
struct forebay_error *forebay_follower_save(const struct forebay_follower *follower, struct forebay_buffer **out);

/**
 * Opens a follower at a position that `forebay_follower_save` gave.
 *
 * Errors: INVALID for damaged bytes, those of another kind of table, or a scan with a limit.
 */
struct forebay_error *forebay_follower_resume(const struct forebay_scan *scan,
                                              const struct forebay_bytes *saved,
                                              struct forebay_follower **out);

/**
 * Stores a position under the table option `consumer-id`, once the host has made safe all that came before it.
 * Expiry keeps the snapshots from there on, and the next follower with that id starts there.
 *
 * Errors: INVALID without `consumer-id`, or for a position that the follower has not reached.
 */
struct forebay_error *forebay_follower_acknowledge(struct forebay_follower *follower, int64_t position);

/**
 * Frees a follower.
 */
void forebay_follower_free(struct forebay_follower *follower);

/**
 * Opens a lookup with the scan's columns and conditions. Each call sees what a scan would see then. The files that
 * it probes often stay decoded: in memory up to an eighth of the engine's budget, and beyond that in unnamed files
 * under `TMPDIR`.
 *
 * Options: `max-staleness`, how long it may go without looking for a newer snapshot (default: `0 s`).
 *
 * Errors: INVALID for a table without a primary key, or a scan with a limit.
 */
struct forebay_error *forebay_lookup_open(const struct forebay_scan *scan,
                                          const struct forebay_option *options,
                                          size_t n_options,
                                          struct forebay_lookup **out);

/**
 * Gives the rows of some keys as a stream, for the caller to release. The batch, which is borrowed like its schema,
 * has the columns of the primary key by name, and any others are ignored. Rows come in the keys' order, and end with
 * the int32 column `_KEY_INDEX`, their key's place in the batch. A key that is absent, holds a NULL, or whose row
 * fails the conditions gives none.
 *
 * Errors: INVALID for a missing or mistyped key column; otherwise as `forebay_scan_read`.
 */
struct forebay_error *forebay_lookup_find(struct forebay_lookup *lookup,
                                          const struct ArrowArray *keys,
                                          const struct ArrowSchema *schema,
                                          struct ArrowArrayStream *out);

/**
 * Frees a lookup.
 */
void forebay_lookup_free(struct forebay_lookup *lookup);

/**
 * Sends the log of an engine, or for NULL of the default one, to `callback`: the lines of `level`, one of the
 * `FOREBAY_LOG_` levels, and of those more severe. A NULL callback turns the log off, as does freeing the engine.
 * Once either has returned, the earlier callback is not called again.
 *
 * The callback never runs on Forebay's threads. Lines wait until a call on the engine, or on anything made from it,
 * is about to return, and are then passed on that call's thread, in order and by one thread at a time.
 *
 * Errors: INVALID for an unknown level.
 */
struct forebay_error *forebay_engine_set_log(const struct forebay_engine *engine,
                                             int32_t level,
                                             forebay_log_callback callback,
                                             void *context);

/**
 * Reads the counters of an engine, or for NULL of the default one. `out_count` gets how many there are, and `out` the
 * first `capacity` of them. Their order is the same on every call. Later versions may have more, so find them by name.
 */
struct forebay_error *forebay_engine_counters(const struct forebay_engine *engine,
                                              struct forebay_counter *out,
                                              size_t capacity,
                                              size_t *out_count);

/**
 * Parts a batch among `n` targets, to be sent to them. `targets` holds each row's, as routing gave it. `out` has room
 * for `n` buffers, and gets each target's rows, in order, as an Arrow IPC stream for the caller to free, or NULL if it
 * has none. The batch and the schema are borrowed.
 *
 * Errors: INVALID for a malformed batch, or a target that is not below `n`.
 */
struct forebay_error *forebay_batch_pack(const struct ArrowArray *batch,
                                         const struct ArrowSchema *schema,
                                         const uint32_t *targets,
                                         uint32_t n,
                                         struct forebay_buffer **out);

/**
 * Gives the rows that `forebay_batch_pack` put in `bytes`, which it borrows, for the caller to release.
 *
 * Errors: INVALID for damaged bytes.
 */
struct forebay_error *forebay_batch_unpack(struct forebay_bytes bytes,
                                           struct ArrowArray *out,
                                           struct ArrowSchema *out_schema);

/**
 * Chooses the snapshot now, and plans the splits that may hold rows which pass the scan's conditions.
 *
 * Errors: NOT_FOUND for a snapshot or manifest that is gone; CORRUPT.
 */
struct forebay_error *forebay_scan_plan(const struct forebay_scan *scan, struct forebay_plan **out);

/**
 * The id of the plan's snapshot, or 0 if the table has none or the plan is NULL.
 */
int64_t forebay_plan_snapshot(const struct forebay_plan *plan);

/**
 * The number of splits, or 0 for NULL.
 */
size_t forebay_plan_count(const struct forebay_plan *plan);

/**
 * Describes one split. To keep a key's changes in order, give a follower's splits of one partition and bucket to one
 * reader, in the order of planning.
 *
 * Errors: INVALID past the end.
 */
struct forebay_error *forebay_plan_split(const struct forebay_plan *plan, size_t index, struct forebay_split *out);

/**
 * Frees a plan.
 */
void forebay_plan_free(struct forebay_plan *plan);

/**
 * Tags a snapshot of the handle's branch. The tag keeps that state readable, with the table option `scan.tag-name`,
 * after the snapshot has expired.
 *
 * Options: `snapshot`, an id, by default the latest; `time-retained`, by default `tag.default-time-retained`.
 *
 * Errors: EXISTS; NOT_FOUND for a snapshot that has expired and has no other tag; INVALID for the name.
 */
struct forebay_error *forebay_tag_create(const struct forebay_table *table,
                                         const char *name,
                                         const struct forebay_option *options,
                                         size_t n_options);

/**
 * Renames a tag.
 *
 * Errors: NOT_FOUND; EXISTS.
 */
struct forebay_error *forebay_tag_rename(const struct forebay_table *table, const char *name, const char *new_name);

/**
 * Deletes a tag, and the files that only it held. A tag that cannot be read is deleted without its files.
 *
 * Errors: NOT_FOUND; CORRUPT if another tag, a snapshot or a branch cannot be read, in which case nothing is deleted;
 * CONFLICT while it guards files that Java's `rollback_to_as_latest` restored.
 */
struct forebay_error *forebay_tag_delete(const struct forebay_table *table, const char *name);

/**
 * Lists the tags of the handle's branch, oldest snapshot first, for the caller to free.
 *
 * Errors: CORRUPT.
 */
struct forebay_error *forebay_tag_list(const struct forebay_table *table, struct forebay_names **out);

/**
 * Deletes the tags whose time retained has passed, and gives their names, for the caller to free. Each commit does this
 * too, unless the table is `write-only`.
 *
 * Errors: those of `forebay_tag_delete`.
 */
struct forebay_error *forebay_tag_expire(const struct forebay_table *table, struct forebay_names **out);

/**
 * Creates a branch, which is opened with the table option `branch` or as the table `TABLE$branch_NAME`.
 *
 * Options: `tag`, a tag of the handle's branch whose rows and schema it starts with. Without one it has no rows.
 *
 * Errors: EXISTS; NOT_FOUND for the tag; INVALID for `main`, a number, or a name with a `$`.
 */
struct forebay_error *forebay_branch_create(const struct forebay_table *table,
                                            const char *name,
                                            const struct forebay_option *options,
                                            size_t n_options);

/**
 * Deletes a branch, and the files that only it held. Commits through its open handles then fail with NOT_FOUND.
 *
 * Errors: NOT_FOUND; INVALID for `main` or the handle's own; CORRUPT as for `forebay_tag_delete`.
 */
struct forebay_error *forebay_branch_delete(const struct forebay_table *table, const char *name);

/**
 * Lists the branches beside `main` in order, for the caller to free.
 */
struct forebay_error *forebay_branch_list(const struct forebay_table *table, struct forebay_names **out);

/**
 * Gives the handle's branch the snapshots, schemas and tags of another, and deletes its own from where the two part.
 * It is not atomic: stop the jobs on both first, repeat it after a failure, and open the table again afterwards.
 *
 * Errors: NOT_FOUND; INVALID for `main`, the handle's own, or a branch with no snapshot; CONFLICT for a tag that has
 * no place in the new history; CORRUPT as for `forebay_tag_delete`.
 */
struct forebay_error *forebay_branch_fast_forward(const struct forebay_table *table, const char *name);

/**
 * Sets the next snapshot that the followers with this `consumer-id` start with, and that expiry keeps. It makes the
 * consumer if it is new. A running follower's next acknowledgement replaces it.
 *
 * Errors: NOT_FOUND unless the snapshot exists or is the next to come; INVALID for the id.
 */
struct forebay_error *forebay_consumer_reset(const struct forebay_table *table, const char *id, int64_t next_snapshot);

/**
 * Forgets a consumer, so that it holds back expiry no longer.
 *
 * Errors: NOT_FOUND.
 */
struct forebay_error *forebay_consumer_delete(const struct forebay_table *table, const char *id);

/**
 * Lists the consumers of the handle's branch in order, for the caller to free.
 *
 * Errors: CORRUPT.
 */
struct forebay_error *forebay_consumer_list(const struct forebay_table *table, struct forebay_names **out);

/**
 * The bytes, valid until the buffer is freed. None for NULL.
 */
struct forebay_bytes forebay_buffer_bytes(const struct forebay_buffer *buffer);

/**
 * Frees a buffer.
 */
void forebay_buffer_free(struct forebay_buffer *buffer);

/**
 * The number of names, or 0 for NULL.
 */
size_t forebay_names_count(const struct forebay_names *names);

/**
 * One name, valid until the list is freed. NULL past the end.
 */
const char *forebay_names_get(const struct forebay_names *names, size_t index);

/**
 * Frees a list of names.
 */
void forebay_names_free(struct forebay_names *names);

/**
 * Whether rows must pass through assigners before they can be routed to several writers, as with dynamic buckets.
 * A lone writer assigns buckets itself. False for NULL.
 */
bool forebay_table_needs_assigner(const struct forebay_table *table);

/**
 * Writes to `out_targets`, for each row, which of `n` assigners it belongs to. The batch and the schema are borrowed.
 *
 * Errors: INVALID for a batch that `forebay_writer_write` would refuse, or a table that has no assigners.
 */
struct forebay_error *forebay_table_route_to_assigners(const struct forebay_table *table,
                                                       const struct ArrowArray *batch,
                                                       const struct ArrowSchema *schema,
                                                       uint32_t n,
                                                       uint32_t *out_targets);

/**
 * Writes to `out_targets`, for each row, which of `n` writers it belongs to. The batch and the schema are borrowed.
 * `n` may change between runs of a job, once the last run's messages have been committed.
 *
 * Errors: INVALID for a batch that `forebay_writer_write` would refuse, or one that needs an assigner first.
 */
struct forebay_error *forebay_table_route_to_writers(const struct forebay_table *table,
                                                     const struct ArrowArray *batch,
                                                     const struct ArrowSchema *schema,
                                                     uint32_t n,
                                                     uint32_t *out_targets);

/**
 * Opens assigner `index` of `n`. It reads a partition's index when it first meets the partition, so open it after
 * pending messages have been committed, and again after a CONFLICT.
 *
 * Errors: INVALID if `index` is not below `n`, or the table has no assigners.
 */
struct forebay_error *forebay_assigner_open(const struct forebay_table *table,
                                            uint32_t index,
                                            uint32_t n,
                                            struct forebay_assigner **out);

/**
 * Takes the batch whatever the outcome, and borrows the schema. Gives the same columns, not copied, and then an int32
 * column `_BUCKET`, for the caller to release.
 *
 * Errors: INVALID for a batch that `forebay_writer_write` would refuse, or a row of another assigner.
 */
struct forebay_error *forebay_assigner_assign(struct forebay_assigner *assigner,
                                              struct ArrowArray *batch,
                                              const struct ArrowSchema *schema,
                                              struct ArrowArray *out,
                                              struct ArrowSchema *out_schema);

/**
 * Frees an assigner.
 */
void forebay_assigner_free(struct forebay_assigner *assigner);

/**
 * Makes a scan of all columns and rows.
 */
struct forebay_error *forebay_scan_new(const struct forebay_table *table, struct forebay_scan **out);

/**
 * Sets the columns to read, in order. With none, batches carry only their row counts.
 *
 * Errors: INVALID for an unknown column, which leaves the scan as it was.
 */
struct forebay_error *forebay_scan_select(struct forebay_scan *scan, const char *const *columns, size_t n);

/**
 * Adds a SQL condition. It is exact, not a hint, and conditions add up. It may use `=`, `<>`, `<`, `<=`, `>`, `>=`,
 * `IN`, `BETWEEN`, `LIKE`, `IS NULL`, `AND`, `OR` and `NOT` on columns and constants.
 *
 * Errors: INVALID for a malformed condition, an unknown column, or a constant of the wrong type, which leaves the scan
 * as it was.
 */
struct forebay_error *forebay_scan_where(struct forebay_scan *scan, const char *sql_condition);

/**
 * Adds a built condition, which it borrows. Otherwise as `forebay_scan_where`.
 */
struct forebay_error *forebay_scan_filter(struct forebay_scan *scan, const struct forebay_filter *filter);

/**
 * Ends each stream after this many rows that pass the conditions.
 */
struct forebay_error *forebay_scan_limit(struct forebay_scan *scan, uint64_t rows);

/**
 * Chooses the snapshot now, and gives its rows as a stream, for the caller to release. Rows come partition by
 * partition and bucket by bucket, and in a bucket of an append table in the order of writing. Columns have Arrow's
 * plain layouts. The engine reads ahead of the host within its memory budget.
 *
 * Errors, here or from the stream: NOT_FOUND for a snapshot or file that is gone; CORRUPT; CANCELLED.
 */
struct forebay_error *forebay_scan_read(const struct forebay_scan *scan, struct ArrowArrayStream *out);

/**
 * Counts the rows that a read would give. Where the metadata tells a file's count exactly, the file is not opened.
 *
 * Errors: as `forebay_scan_read`.
 */
struct forebay_error *forebay_scan_count(const struct forebay_scan *scan, uint64_t *out);

/**
 * Reads splits of the same table in order, which it borrows, with this scan's columns, conditions and limit. A
 * follower's splits give `_ROW_KIND` as the last column. A split's rows come in the same order on every read, whatever
 * the engine's options, so a restored reader can skip those that it has seen.
 *
 * Errors: as `forebay_scan_read`, and INVALID for a damaged split.
 */
struct forebay_error *forebay_scan_read_splits(const struct forebay_scan *scan,
                                               const struct forebay_bytes *splits,
                                               size_t n,
                                               struct ArrowArrayStream *out);

/**
 * Frees a scan.
 */
void forebay_scan_free(struct forebay_scan *scan);

/**
 * Opens a table. The options are Paimon's dynamic options, such as `scan.snapshot-id`: they override the table's own
 * for this handle, and are not stored. The name `TABLE$branch_NAME` opens a branch, as the option `branch` does.
 * `TABLE$NAME` opens a system table, which can only be read: `snapshots`, `schemas`, `options`, `files`, `partitions`,
 * `tags`, `branches`, `consumers` or `audit_log`.
 *
 * Errors: NOT_FOUND; INVALID for an option's value; UNSUPPORTED for a type or feature that Forebay lacks; CORRUPT.
 */
struct forebay_error *forebay_table_open(const struct forebay_catalog *catalog,
                                         const char *database,
                                         const char *name,
                                         const struct forebay_option *options,
                                         size_t n_options,
                                         struct forebay_table **out);

/**
 * Opens the Paimon table in a directory or at a URL, such as `oss://bucket/warehouse/db.db/orders`, with no catalog.
 * A NULL engine means the default one. The options are those of `forebay_table_open`, and those of the store as for
 * `forebay_catalog_open`. The location may end in `$branch_NAME` or a system table's suffix, as a name may.
 *
 * Errors: as for `forebay_table_open`.
 */
struct forebay_error *forebay_table_open_at(const struct forebay_engine *engine,
                                            const char *location,
                                            const struct forebay_option *options,
                                            size_t n_options,
                                            struct forebay_table **out);

/**
 * Makes a second handle of the table, which carries the token into all scans, streams, followers, writers and
 * committers made from it.
 */
struct forebay_error *forebay_table_with_cancel(const struct forebay_table *table,
                                                const struct forebay_cancel *cancel,
                                                struct forebay_table **out);

/**
 * Frees a table's handle.
 */
void forebay_table_free(struct forebay_table *table);

/**
 * Gives the columns as a struct schema, for the caller to release. Each field has its Paimon type in the metadata
 * `paimon.type`, so the schema can create a table with the same columns.
 */
struct forebay_error *forebay_table_schema(const struct forebay_table *table, struct ArrowSchema *out);

/**
 * Gives the columns, keys and stored options as the JSON of Paimon's schema files.
 */
struct forebay_error *forebay_table_describe(const struct forebay_table *table, struct forebay_buffer **out);

/**
 * Compacts fully and commits, also on a `write-only` table. Writers may run meanwhile.
 *
 * Options: `where`, a SQL condition on partition columns that narrows it; any table option, for this call.
 *
 * Errors: CONFLICT if another job keeps compacting a bucket first; COMMIT_UNKNOWN.
 */
struct forebay_error *forebay_table_compact(const struct forebay_table *table,
                                            const struct forebay_option *options,
                                            size_t n_options);

/**
 * Expires old snapshots by the `snapshot.*` options, which `options` override, and deletes the files that only they
 * need. Each commit does this too, unless the table is `write-only`. `out_expired` gets their number, and may be NULL.
 *
 * Errors: CORRUPT if a tag, branch or consumer cannot be read, in which case nothing is deleted.
 */
struct forebay_error *forebay_table_expire(const struct forebay_table *table,
                                           const struct forebay_option *options,
                                           size_t n_options,
                                           uint64_t *out_expired);

/**
 * Takes the table back to a snapshot, which may have expired if a tag holds it. Later snapshots and tags are deleted,
 * with the files that only they held, and consumers that have read them move back. The schema stays as it is. Open
 * writers may go on; followers that have read past it fail with CONFLICT. Repeat it after a failure.
 *
 * Errors: NOT_FOUND; CORRUPT if a tag, snapshot or branch cannot be read, in which case nothing is deleted.
 */
struct forebay_error *forebay_table_rollback(const struct forebay_table *table, int64_t snapshot);

/**
 * Like `forebay_table_rollback`, to a tag's snapshot.
 */
struct forebay_error *forebay_table_rollback_to_tag(const struct forebay_table *table, const char *tag);

/**
 * Deletes all rows in one overwrite. Their files go when the snapshots before it expire.
 *
 * Errors: COMMIT_UNKNOWN.
 */
struct forebay_error *forebay_table_truncate(const struct forebay_table *table);

/**
 * Deletes the partitions that meet a SQL condition on partition columns, in one overwrite.
 *
 * Errors: INVALID for a condition on other columns, or a table without partitions; COMMIT_UNKNOWN.
 */
struct forebay_error *forebay_table_drop_partitions(const struct forebay_table *table, const char *sql_condition);

/**
 * Drops the partitions that are older than `partition.expiration-time`, by the `partition.*` options, which `options`
 * override. Gives their names, such as `dt=20240108`, for the caller to free. Committers do this too, once in each
 * `partition.expiration-check-interval`, unless the table is `write-only`.
 *
 * Errors: INVALID without that option or without partitions; UNSUPPORTED for a strategy or a formatter that Forebay
 * lacks; CONFLICT if another job keeps writing to one of them; COMMIT_UNKNOWN.
 */
struct forebay_error *forebay_table_expire_partitions(const struct forebay_table *table,
                                                      const struct forebay_option *options,
                                                      size_t n_options,
                                                      struct forebay_names **out);

/**
 * Rewrites the partitions that have another number of buckets, within the memory budget and in one snapshot, and
 * sets the table's option `bucket`. Writers must be opened again, from a new handle; the old ones fail with CONFLICT.
 *
 * Options: `where`, a SQL condition on partition columns that narrows it, and leaves the option `bucket` as it is; any
 * table option, for this call.
 *
 * Errors: CONFLICT if another job changed one of them meanwhile, in which case none is rewritten; INVALID for a table
 * with `bucket` = `-1`; COMMIT_UNKNOWN.
 */
struct forebay_error *forebay_table_rescale(const struct forebay_table *table,
                                            int32_t buckets,
                                            const struct forebay_option *options,
                                            size_t n_options);

/**
 * Deletes the files in the table's directories that no snapshot, changelog or tag of any branch refers to, and
 * the empty directories of partitions and buckets. Gives the files' paths, for the caller to free.
 *
 * Options: `older-than`, by default `1 d`, which must be longer than any job holds a file or a commit message before
 * committing it; `dry-run` = `true` only lists them; `external-paths` = `true` also searches
 * `data-file.external-paths`, which no other table may then share.
 *
 * Errors: CORRUPT or NOT_FOUND if a snapshot, tag, branch or consumer cannot be read, in which case nothing is deleted.
 */
struct forebay_error *forebay_table_remove_orphans(const struct forebay_table *table,
                                                   const struct forebay_option *options,
                                                   size_t n_options,
                                                   struct forebay_names **out);

/**
 * Verifies every file that the latest snapshot refers to: that it is there, has its recorded size, and decodes to its
 * recorded number of rows. Gives a line for each that does not, for the caller to free. A sound table has none.
 *
 * Options: one of `snapshot`, an id, `tag`, a name, and `all` = `true` for every snapshot and tag of the handle's
 * branch; `quick` = `true` does not decode data files.
 *
 * Errors: NOT_FOUND if the snapshot or tag does not exist, or expired meanwhile; CANCELLED.
 */
struct forebay_error *forebay_table_check(const struct forebay_table *table,
                                          const struct forebay_option *options,
                                          size_t n_options,
                                          struct forebay_names **out);

/**
 * Opens a writer for the job that `commit_user` names. After a restart, commit the pending messages first.
 *
 * Options: `overwrite` = `true` for rows that will replace the stored ones; any table option, for this writer.
 *
 * Errors: UNSUPPORTED for a table with a feature that Forebay cannot write.
 */
struct forebay_error *forebay_writer_open(const struct forebay_table *table,
                                          const char *commit_user,
                                          const struct forebay_option *options,
                                          size_t n_options,
                                          struct forebay_writer **out);

/**
 * Writes a batch, a struct array whose columns match the table's by name. It takes the batch whatever the outcome,
 * and borrows the schema. The batch's memory must not change until Forebay releases it, which it does only on a
 * host's thread, inside a call on this writer. The call may flush, and wait for compaction, when memory is full.
 *
 * An optional int8 column `_ROW_KIND` holds 0 for +I, 1 for -U, 2 for +U and 3 for -D. An optional int32 column
 * `_BUCKET` holds what an assigner gave. Large, view, dictionary and sliced layouts are accepted.
 *
 * Errors: INVALID for a malformed batch, a missing or unknown column, NULL in a NOT NULL column, or a value that its
 * column's type would change. No row of that batch is taken, and the writer goes on. After any other error the writer
 * must be reopened, and the rows since the last `forebay_writer_prepare` written again.
 */
struct forebay_error *forebay_writer_write(struct forebay_writer *writer,
                                           struct ArrowArray *batch,
                                           const struct ArrowSchema *schema);

/**
 * Flushes, and gives a commit message for all rows since the last call. The message is versioned, can be stored or
 * sent to another process, and is committed under this checkpoint or a later one, in the order of preparing.
 *
 * With `wait_compaction` it waits until no compaction is due, as at the end of input. A table that needs compaction
 * for its changelog or its reads waits for that in any case.
 *
 * Errors: INVALID for a checkpoint below 0; after any other, the writer must be reopened.
 */
struct forebay_error *forebay_writer_prepare(struct forebay_writer *writer,
                                             int64_t checkpoint,
                                             bool wait_compaction,
                                             struct forebay_buffer **out);

/**
 * Frees a writer. It stops its compactions, and drops the rows and files that are in no message.
 */
void forebay_writer_free(struct forebay_writer *writer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FOREBAY_H */
