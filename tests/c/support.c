#include "support.h"

#include <inttypes.h>
#include <unistd.h>

atomic_int live_batches;
const char *warehouse;

void fail(const char *file, int line, const char *message) {
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    _exit(1);
}

void expect(const char *file, int line, int32_t code, forebay_error *error) {
    if (forebay_error_code(error) != code) fail(file, line, error ? forebay_error_message(error) : "it succeeded");
    forebay_error_free(error);
}

static void keep_schema(struct ArrowSchema *schema) { (void)schema; }

struct ArrowSchema *columns(void) {
    static struct ArrowSchema k = {.format = "l", .name = "k", .release = keep_schema},
                              s = {.format = "u", .name = "s", .flags = ARROW_FLAG_NULLABLE, .release = keep_schema},
                              d = {.format = "d:20,0", .name = "d", .release = keep_schema};
    static struct ArrowSchema *children[] = {&k, &s, &d};
    static struct ArrowSchema all = {.format = "+s", .n_children = 3, .children = children, .release = keep_schema};
    return &all;
}

struct owner {
    struct ArrowArray columns[3], *children[3];
    const void *buffers[4][3];
    char *blocks[4];
};

static void release_column(struct ArrowArray *column) { column->release = NULL; }

static void release_batch(struct ArrowArray *batch) {
    struct owner *owner = batch->private_data;
    for (size_t i = 0; i < COUNT(owner->blocks); i++) free(owner->blocks[i]);
    free(owner);
    batch->release = NULL;
    live_batches--;
}

static size_t text_of(int64_t key, char text[32]) { return (size_t)snprintf(text, 32, "row %" PRId64, key); }

struct ArrowArray make_batch(int64_t first, int64_t rows, size_t skew) {
    struct owner *owner = calloc(1, sizeof *owner);
    char text[32], *at[4];
    size_t sizes[4] = {8 * (size_t)rows, 4 * (size_t)rows + 4, 0, 16 * (size_t)rows};
    for (int64_t row = 0; row < rows; row++) sizes[2] += text_of(first + row, text);
    for (int i = 0; i < 4; i++) at[i] = (owner->blocks[i] = calloc(1, skew + sizes[i])) + skew;
    int32_t end = 0;
    for (int64_t row = 0, key = first; row < rows; row++, key++) {
        size_t length = text_of(key, text);
        memcpy(at[0] + 8 * row, &key, 8);
        memcpy(at[2] + end, text, length);
        end += (int32_t)length;
        memcpy(at[1] + 4 * row + 4, &end, 4);
        memcpy(at[3] + 16 * row, &key, 8);
    }
    owner->buffers[0][1] = at[0];
    owner->buffers[1][1] = at[1];
    owner->buffers[1][2] = at[2];
    owner->buffers[2][1] = at[3];
    for (int i = 0; i < 3; i++) {
        owner->children[i] = &owner->columns[i];
        owner->columns[i] = (struct ArrowArray){
            .length = rows, .n_buffers = i == 1 ? 3 : 2, .buffers = owner->buffers[i], .release = release_column};
    }
    live_batches++;
    return (struct ArrowArray){.length = rows, .n_buffers = 1, .buffers = owner->buffers[3], .n_children = 3,
                               .children = owner->children, .release = release_batch, .private_data = owner};
}

struct fixture open_fixture(const char *name, bool keyed) {
    struct fixture it;
    const forebay_option threads = {"threads", "2"}, place = {"warehouse", warehouse};
    const forebay_option key[] = {{"primary-key", "k"}, {"changelog-producer", "lookup"}};
    OK(forebay_engine_new(&threads, 1, &it.engine));
    OK(forebay_catalog_open(it.engine, &place, 1, &it.catalog));
    OK(forebay_table_create(it.catalog, "default", name, columns(), key, keyed ? COUNT(key) : 0, true));
    OK(forebay_table_open(it.catalog, "default", name, NULL, 0, &it.table));
    return it;
}

void free_fixture(struct fixture fixture) {
    forebay_table_free(fixture.table);
    forebay_catalog_free(fixture.catalog);
    forebay_engine_free(fixture.engine);
}

forebay_error *checkpoint(const forebay_table *table, forebay_writer *writer, int64_t number) {
    forebay_buffer *message = NULL;
    forebay_committer *committer = NULL;
    forebay_error *error = forebay_writer_prepare(writer, number, false, &message);
    const forebay_bytes bytes = forebay_buffer_bytes(message);
    if (!error) error = forebay_committer_open(table, "job", NULL, 0, &committer);
    if (!error) error = forebay_committer_commit(committer, number, &bytes, 1, NULL, 0, NULL, NULL);
    forebay_committer_free(committer);
    forebay_buffer_free(message);
    return error;
}

forebay_error *insert(const forebay_table *table, int64_t number, int64_t first, int64_t rows) {
    forebay_writer *writer;
    struct ArrowArray batch = make_batch(first, rows, 0);
    OK(forebay_writer_open(table, "job", NULL, 0, &writer));
    forebay_error *error = forebay_writer_write(writer, &batch, columns());
    if (!error) error = checkpoint(table, writer, number);
    forebay_writer_free(writer);
    return error;
}

struct ArrowArrayStream read_table(const forebay_table *table) {
    forebay_scan *scan;
    struct ArrowArrayStream stream;
    OK(forebay_scan_new(table, &scan));
    OK(forebay_scan_read(scan, &stream));
    forebay_scan_free(scan);
    return stream;
}

int64_t check_rows(const struct ArrowArray *batch) {
    const struct ArrowArray *k = batch->children[0], *s = batch->children[1], *d = batch->children[2];
    int64_t sum = 0;
    for (int64_t row = batch->offset; row < batch->offset + batch->length; row++) {
        const int64_t key = ((const int64_t *)k->buffers[1])[k->offset + row];
        const int32_t *ends = (const int32_t *)s->buffers[1] + s->offset + row;
        char text[32];
        const size_t length = text_of(key, text);
        CHECK((size_t)(ends[1] - ends[0]) == length && !memcmp((const char *)s->buffers[2] + ends[0], text, length));
        CHECK(((const int64_t *)d->buffers[1])[2 * (d->offset + row)] == key);
        sum += key;
    }
    return sum;
}

void check_table(const forebay_table *table, int64_t first, int64_t rows) {
    struct ArrowArrayStream stream = read_table(table);
    struct ArrowArray batch;
    int64_t count = 0, sum = 0;
    while (CHECK(stream.get_next(&stream, &batch) == 0), batch.release) {
        count += batch.length;
        sum += check_rows(&batch);
        batch.release(&batch);
    }
    stream.release(&stream);
    CHECK(count == rows && sum == rows * first + rows * (rows - 1) / 2);
}
