/* A forced panic and a full disk. The program's own versions of two system calls come before the C library's. */
#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

static atomic_bool clock_is_broken;
/* The bytes that can still be written, or below 0 for any number. */
static atomic_long room = -1;

/* Rust's standard library panics if the clock fails. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock == CLOCK_REALTIME && clock_is_broken) return errno = EINVAL, -1;
    return (int)syscall(SYS_clock_gettime, clock, time);
}

ssize_t write(int file, const void *bytes, size_t count) {
    long left = room, taken = (long)count;
    while (left >= 0 && file > STDERR_FILENO) {
        if (left == 0) return errno = ENOSPC, -1;
        taken = left < (long)count ? left : (long)count;
        if (atomic_compare_exchange_weak(&room, &left, left - taken)) break;
    }
    return syscall(SYS_write, file, bytes, taken);
}

static void count_panics(void *count, int32_t level, const char *message) {
    CHECK(level == FOREBAY_LOG_ERROR && strstr(message, "panic"));
    ++*(int *)count;
}

void test_panic(void) {
    struct fixture it = open_fixture("t", true);
    forebay_writer *writer;
    forebay_committer *committer;
    forebay_buffer *message;
    int panics = 0;
    OK(forebay_engine_set_log(it.engine, FOREBAY_LOG_ERROR, count_panics, &panics));
    OK(forebay_committer_open(it.table, "job", NULL, 0, &committer));
    OK(forebay_writer_open(it.table, "job", NULL, 0, &writer));
    struct ArrowArray batch = make_batch(0, 10, 0);
    OK(forebay_writer_write(writer, &batch, columns()));
    OK(forebay_writer_prepare(writer, 1, false, &message));
    const forebay_bytes bytes = forebay_buffer_bytes(message);

    clock_is_broken = true;
    /* On the host's thread, and on one of the engine's. */
    EXPECT(FOREBAY_INTERNAL, forebay_committer_commit(committer, 1, &bytes, 1, NULL, 0, NULL, NULL));
    EXPECT(FOREBAY_INTERNAL, insert(it.table, 1, 100, 10));
    clock_is_broken = false;

    CHECK(panics == 2);
    OK(forebay_committer_commit(committer, 1, &bytes, 1, NULL, 0, NULL, NULL));
    OK(insert(it.table, 2, 10, 10));
    check_table(it.table, 0, 20);
    forebay_buffer_free(message);
    forebay_committer_free(committer);
    forebay_writer_free(writer);
    free_fixture(it);
}

/* The disk fills at one point after another of a checkpoint, which goes through once there is room again. */
void test_full_disk(void) {
    struct fixture it = open_fixture("t", true);
    int refused = 0, unknown = 0;
    forebay_committer *committer;
    OK(forebay_committer_open(it.table, "job", NULL, 0, &committer));
    for (int64_t number = 0, passed = 0; passed < 3; number++) {
        forebay_writer *writer;
        forebay_buffer *message = NULL;
        struct ArrowArray batch = make_batch(10 * number, 10, 0);
        OK(forebay_writer_open(it.table, "job", NULL, 0, &writer));
        OK(forebay_writer_write(writer, &batch, columns()));
        room = 400 * number;
        forebay_error *error = forebay_writer_prepare(writer, number, false, &message);
        const forebay_bytes bytes = forebay_buffer_bytes(message);
        if (!error) error = forebay_committer_commit(committer, number, &bytes, 1, NULL, 0, NULL, NULL);
        forebay_writer_free(writer);

        const int32_t code = forebay_error_code(error);
        CHECK(!error || strstr(forebay_error_message(error), strerror(ENOSPC)));
        CHECK(!error || code == FOREBAY_UNAVAILABLE || code == FOREBAY_COMMIT_UNKNOWN);
        if (code == FOREBAY_UNAVAILABLE) check_table(it.table, 0, 10 * number);
        refused += code == FOREBAY_UNAVAILABLE;
        unknown += code == FOREBAY_COMMIT_UNKNOWN;
        passed += !error;

        room = -1;
        if (error && message) OK(forebay_committer_commit(committer, number, &bytes, 1, NULL, 0, NULL, NULL));
        if (!message) OK(insert(it.table, number, 10 * number, 10));
        check_table(it.table, 0, 10 * number + 10);
        forebay_error_free(error);
        forebay_buffer_free(message);
    }
    CHECK(refused > 5 && unknown > 5);
    printf("%d refused, %d unknown\n", refused, unknown);
    forebay_committer_free(committer);
    free_fixture(it);
}
