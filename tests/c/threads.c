/* Cancelling from another thread, one handle in two threads, and fork. */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { FILES = 4, FILE_ROWS = 5000, ROUNDS = 25 };

struct trigger {
    forebay_cancel *cancel;
    unsigned micros;
};

static void *cancel_later(void *argument) {
    const struct trigger *trigger = argument;
    usleep(trigger->micros);
    forebay_cancel_trigger(trigger->cancel);
    return NULL;
}

/* A read gives all of the rows or CANCELLED, which it then gives for ever. Whether it was cancelled. */
static bool read_until_cancelled(const forebay_scan *scan) {
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    forebay_error *error = forebay_scan_read(scan, &stream);
    if (error) return EXPECT(FOREBAY_CANCELLED, error), true;
    int64_t rows = 0;
    int status;
    while (!(status = stream.get_next(&stream, &batch)) && batch.release) {
        rows += batch.length;
        batch.release(&batch);
    }
    CHECK(status ? status == ECANCELED && stream.get_next(&stream, &batch) == ECANCELED : rows == FILES * FILE_ROWS);
    EXPECT(status ? FOREBAY_CANCELLED : 0, forebay_stream_error(&stream));
    stream.release(&stream);
    return status;
}

static void wait_until_cancelled(const forebay_scan *scan) {
    forebay_follower *follower = NULL;
    forebay_error *error = forebay_follower_open(scan, &follower);
    struct ArrowArrayStream stream;
    int64_t snapshot;
    while (!error && !(error = forebay_follower_next(follower, -1, &snapshot, &stream))) {
        CHECK(snapshot > 0);
        stream.release(&stream);
    }
    EXPECT(FOREBAY_CANCELLED, error);
    forebay_follower_free(follower);
}

void test_cancel(void) {
    struct fixture it = open_fixture("t", false), keyed = open_fixture("keyed", true);
    for (int file = 0; file < FILES; file++) OK(insert(it.table, file, file * FILE_ROWS, FILE_ROWS));
    int64_t number = 0;
    for (unsigned round = 0; round < 3 * ROUNDS; round++) {
        struct trigger trigger = {.micros = round * 150};
        forebay_table *table;
        forebay_scan *scan;
        forebay_error *error = NULL;
        pthread_t thread;
        OK(forebay_cancel_new(&trigger.cancel));
        OK(forebay_table_with_cancel(round % 3 == 2 ? keyed.table : it.table, trigger.cancel, &table));
        OK(forebay_scan_new(table, &scan));
        CHECK(!pthread_create(&thread, NULL, cancel_later, &trigger));
        if (round % 3 == 0) {
            while (!read_until_cancelled(scan)) continue;
        } else if (round % 3 == 1) {
            wait_until_cancelled(scan);
        } else {
            while (!error) error = insert(table, number++, 0, 100);
            CHECK(strstr(forebay_error_message(error), "cancelled"));
            EXPECT(forebay_error_code(error) == FOREBAY_COMMIT_UNKNOWN ? FOREBAY_COMMIT_UNKNOWN : FOREBAY_CANCELLED, error);
        }
        CHECK(!pthread_join(thread, NULL));
        forebay_scan_free(scan);
        forebay_table_free(table);
        forebay_cancel_free(trigger.cancel);
    }
    OK(insert(keyed.table, number, 0, 100));
    check_table(keyed.table, 0, 100);
    free_fixture(it);
    free_fixture(keyed);
}

struct shared {
    forebay_writer *writer;
    forebay_committer *committer;
    forebay_bytes message;
    struct ArrowArrayStream stream;
    atomic_int next_batch, applied;
    atomic_long sum;
};

static void *write_batches(void *argument) {
    struct shared *shared = argument;
    for (int index; (index = shared->next_batch++) < 200;) {
        struct ArrowArray batch = make_batch(50 * index, 50, 0);
        OK(forebay_writer_write(shared->writer, &batch, columns()));
    }
    return NULL;
}

static void *commit_message(void *argument) {
    struct shared *shared = argument;
    bool applied;
    OK(forebay_committer_commit(shared->committer, 1, &shared->message, 1, NULL, 0, NULL, &applied));
    shared->applied += applied;
    return NULL;
}

static void *read_batches(void *argument) {
    struct shared *shared = argument;
    struct ArrowArray batch;
    while (CHECK(shared->stream.get_next(&shared->stream, &batch) == 0), batch.release) {
        shared->sum += check_rows(&batch);
        batch.release(&batch);
    }
    return NULL;
}

static void on_two_threads(void *(*work)(void *), struct shared *shared) {
    pthread_t other;
    CHECK(!pthread_create(&other, NULL, work, shared));
    work(shared);
    CHECK(!pthread_join(other, NULL));
}

void test_shared_handles(void) {
    struct fixture it = open_fixture("t", false);
    struct shared shared = {0};
    const forebay_option small[] = {{"write-buffer-size", "64 kb"}, {"write-only", "true"}};
    forebay_buffer *message;
    OK(forebay_writer_open(it.table, "job", small, COUNT(small), &shared.writer));
    OK(forebay_committer_open(it.table, "job", NULL, 0, &shared.committer));
    on_two_threads(write_batches, &shared);
    OK(forebay_writer_prepare(shared.writer, 1, false, &message));
    shared.message = forebay_buffer_bytes(message);
    on_two_threads(commit_message, &shared);
    shared.stream = read_table(it.table);
    on_two_threads(read_batches, &shared);
    CHECK(shared.applied == 1 && shared.sum == 10000L * 9999 / 2);
    shared.stream.release(&shared.stream);
    forebay_buffer_free(message);
    forebay_committer_free(shared.committer);
    forebay_writer_free(shared.writer);
    free_fixture(it);
}

void test_fork(void) {
    struct fixture it = open_fixture("t", true);
    forebay_writer *writer;
    forebay_buffer *message;
    struct ArrowArray batch = make_batch(20, 10, 0);
    OK(insert(it.table, 1, 0, 10));
    struct ArrowArrayStream stream = read_table(it.table);
    OK(forebay_writer_open(it.table, "job", NULL, 0, &writer));
    OK(forebay_writer_write(writer, &batch, columns()));
    /* The sanitizer's own allocator does not survive a fork while a thread is in it. */
    usleep(300000);

    const pid_t child = fork();
    if (child == 0) {
        EXPECT(FOREBAY_INVALID, forebay_writer_prepare(writer, 2, false, &message));
        EXPECT(FOREBAY_INVALID, forebay_table_compact(it.table, NULL, 0));
        CHECK(stream.get_next(&stream, &batch) == EINVAL);
        stream.release(&stream);
        forebay_writer_free(writer);
        free_fixture(it);
        /* The default engine was started before the fork too. */
        const forebay_option place = {"warehouse", warehouse};
        OK(forebay_catalog_open(NULL, &place, 1, &it.catalog));
        OK(forebay_table_open(it.catalog, "default", "t", NULL, 0, &it.table));
        OK(insert(it.table, 2, 10, 10));
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    OK(checkpoint(it.table, writer, 3));
    check_table(it.table, 0, 30);
    stream.release(&stream);
    forebay_writer_free(writer);
    free_fixture(it);
}
