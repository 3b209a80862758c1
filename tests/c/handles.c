/* NULL in every argument, and every order of frees. */
#include "support.h"

static void settle(const char *call, forebay_error *error) {
    if (forebay_error_code(error) == FOREBAY_INTERNAL) fail(call, 0, forebay_error_message(error));
    forebay_error_free(error);
}

void test_null_arguments(void) {
    struct fixture it = open_fixture("t", true);
    OK(insert(it.table, 1, 0, 10));
    forebay_engine *engine = it.engine;
    forebay_catalog *catalog = it.catalog;
    forebay_table *table = it.table;
    forebay_assigner *assigner;
    forebay_cancel *cancel;
    forebay_committer *committer;
    forebay_filter *filter;
    forebay_follower *follower;
    forebay_lookup *lookup;
    forebay_plan *plan;
    forebay_scan *scan;
    forebay_writer *writer;
    OK(forebay_assigner_open(table, 0, 1, &assigner));
    OK(forebay_cancel_new(&cancel));
    OK(forebay_committer_open(table, "other", NULL, 0, &committer));
    OK(forebay_filter_is_null("s", &filter));
    OK(forebay_scan_new(table, &scan));
    OK(forebay_follower_open(scan, &follower));
    OK(forebay_lookup_open(scan, NULL, 0, &lookup));
    OK(forebay_scan_plan(scan, &plan));
    OK(forebay_writer_open(table, "other", NULL, 0, &writer));

    /* Made from the header by test_c_abi.py: a call for each pointer that any function takes. */
#include "null_calls.inc"

    /* Calls whose NULL is allowed have gone through, an overwrite among them. */
    OK(insert(table, 2, 0, 10));
    check_table(table, 0, 10);
    forebay_assigner_free(assigner);
    forebay_cancel_free(cancel);
    forebay_committer_free(committer);
    forebay_filter_free(filter);
    forebay_follower_free(follower);
    forebay_lookup_free(lookup);
    forebay_plan_free(plan);
    forebay_scan_free(scan);
    forebay_writer_free(writer);
    free_fixture(it);
}

enum handle { ENGINE, CATALOG, TABLE, SCAN, STREAM, BATCH, CANCEL, WRITER, COMMITTER, FOLLOWER, HANDLES };
enum { AT_ONCE = 6, ORDERS = 720 };

struct family {
    struct fixture fixture;
    forebay_cancel *cancel;
    forebay_scan *scan;
    forebay_writer *writer;
    forebay_committer *committer;
    forebay_follower *follower;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
};

static struct family open_family(void) {
    struct family it = {.fixture = open_fixture("t", true)};
    forebay_table *plain = it.fixture.table;
    struct ArrowArray batch = make_batch(0, 3, 0);
    OK(forebay_cancel_new(&it.cancel));
    OK(forebay_table_with_cancel(plain, it.cancel, &it.fixture.table));
    forebay_table_free(plain);
    OK(forebay_scan_new(it.fixture.table, &it.scan));
    OK(forebay_scan_read(it.scan, &it.stream));
    CHECK(it.stream.get_next(&it.stream, &it.batch) == 0);
    OK(forebay_follower_open(it.scan, &it.follower));
    OK(forebay_writer_open(it.fixture.table, "job", NULL, 0, &it.writer));
    OK(forebay_writer_write(it.writer, &batch, columns()));
    OK(forebay_committer_open(it.fixture.table, "job", NULL, 0, &it.committer));
    return it;
}

/* Uses a handle one last time, whatever has been freed before it. */
static void use_and_free(struct family *it, enum handle handle) {
    forebay_names *names = NULL;
    forebay_plan *plan = NULL;
    struct ArrowArray batch = {0};
    int64_t snapshot;
    switch (handle) {
    case ENGINE: forebay_engine_free(it->fixture.engine); break;
    case CATALOG:
        OK(forebay_table_list(it->fixture.catalog, "default", &names));
        forebay_catalog_free(it->fixture.catalog);
        break;
    case TABLE:
        OK(forebay_tag_list(it->fixture.table, &names));
        forebay_table_free(it->fixture.table);
        break;
    case SCAN:
        OK(forebay_scan_plan(it->scan, &plan));
        forebay_scan_free(it->scan);
        break;
    case STREAM:
        CHECK(it->stream.get_next(&it->stream, &batch) == 0);
        it->stream.release(&it->stream);
        break;
    case BATCH:
        CHECK(check_rows(&it->batch) == 45);
        it->batch.release(&it->batch);
        break;
    case CANCEL: forebay_cancel_free(it->cancel); break;
    case WRITER:
        batch = make_batch(0, 3, 0);
        OK(forebay_writer_write(it->writer, &batch, columns()));
        forebay_writer_free(it->writer);
        break;
    case COMMITTER:
        OK(forebay_committer_commit(it->committer, 2, NULL, 0, NULL, 0, NULL, NULL));
        forebay_committer_free(it->committer);
        break;
    default:
        OK(forebay_follower_next_plan(it->follower, 0, &snapshot, &plan));
        forebay_follower_free(it->follower);
    }
    forebay_names_free(names);
    forebay_plan_free(plan);
}

/* Frees the last AT_ONCE of `handles` in each of their orders, after the others. */
static void free_in_every_order(const enum handle handles[HANDLES]) {
    for (int order = 0; order < ORDERS; order++) {
        struct family it = open_family();
        enum handle left[HANDLES];
        memcpy(left, handles, sizeof left);
        for (int i = 0, digits = order; i < HANDLES; i++) {
            const int choices = i < HANDLES - AT_ONCE ? 1 : HANDLES - i, chosen = i + digits % choices;
            digits /= choices;
            use_and_free(&it, left[chosen]);
            left[chosen] = left[i];
        }
    }
}

void test_orders_of_frees(void) {
    struct fixture it = open_fixture("t", true);
    OK(insert(it.table, 1, 0, 10));
    free_fixture(it);
    free_in_every_order((enum handle[]){CANCEL, WRITER, COMMITTER, FOLLOWER, ENGINE, CATALOG, TABLE, SCAN, STREAM, BATCH});
    free_in_every_order((enum handle[]){CATALOG, SCAN, STREAM, BATCH, ENGINE, TABLE, CANCEL, WRITER, COMMITTER, FOLLOWER});
}
