/*
 * A streaming lake table: two jobs write to a primary-key table while a consumer follows its changelog.
 *
 *     streaming_table WAREHOUSE [KEY=VALUE ...]
 *
 * The pairs are further catalog options. The example needs no Arrow library: it fills the C structs itself.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <forebay.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_ROWS = 8, MAX_TEXT = 256, MAX_OPTIONS = 16 };

typedef struct {
    const char *dt;
    int64_t id;
    const char *content;
} row;

static void check(forebay_error *error) {
    if (error) {
        fprintf(stderr, "error %" PRId32 ": %s\n", forebay_error_code(error), forebay_error_message(error));
        forebay_error_free(error);
        exit(EXIT_FAILURE);
    }
}

/* The table's columns: dt STRING, id BIGINT, content STRING. */

static void release_static_schema(struct ArrowSchema *schema) { schema->release = NULL; }

static struct ArrowSchema fields[] = {
    {.format = "u", .name = "dt", .flags = ARROW_FLAG_NULLABLE, .release = release_static_schema},
    {.format = "l", .name = "id", .flags = ARROW_FLAG_NULLABLE, .release = release_static_schema},
    {.format = "u", .name = "content", .flags = ARROW_FLAG_NULLABLE, .release = release_static_schema},
};
static struct ArrowSchema *field_pointers[] = {&fields[0], &fields[1], &fields[2]};
static const struct ArrowSchema columns = {
    .format = "+s", .name = "", .n_children = 3, .children = field_pointers, .release = release_static_schema};

/* A batch, in one allocation that is freed when Forebay releases it. */

typedef struct {
    int32_t offsets[MAX_ROWS + 1];
    char text[MAX_TEXT];
} strings;

typedef struct {
    strings dt, content;
    int64_t id[MAX_ROWS];
    const void *buffers[4][3];
    struct ArrowArray children[3], *child_pointers[3];
} batch_memory;

static void release_child(struct ArrowArray *array) { array->release = NULL; }

static void release_batch(struct ArrowArray *array) {
    free(array->private_data);
    array->release = NULL;
}

static void append(strings *column, size_t index, const char *text) {
    memcpy(column->text + column->offsets[index], text, strlen(text));
    column->offsets[index + 1] = column->offsets[index] + (int32_t)strlen(text);
}

static struct ArrowArray make_batch(const row *rows, size_t n) {
    batch_memory *memory = calloc(1, sizeof *memory);
    if (!memory) abort();
    for (size_t i = 0; i < n; i++) {
        append(&memory->dt, i, rows[i].dt);
        memory->id[i] = rows[i].id;
        append(&memory->content, i, rows[i].content);
    }
    /* Buffer 0 of each array is its validity bitmap, which may be NULL when no value is. */
    const void *buffers[4][3] = {{NULL, memory->dt.offsets, memory->dt.text},
                                 {NULL, memory->id},
                                 {NULL, memory->content.offsets, memory->content.text},
                                 {NULL}};
    memcpy(memory->buffers, buffers, sizeof buffers);
    for (int i = 0; i < 3; i++) {
        memory->children[i] = (struct ArrowArray){
            .length = (int64_t)n, .n_buffers = i == 1 ? 2 : 3, .buffers = memory->buffers[i], .release = release_child};
        memory->child_pointers[i] = &memory->children[i];
    }
    return (struct ArrowArray){.length = (int64_t)n,
                               .n_buffers = 1,
                               .buffers = memory->buffers[3],
                               .n_children = 3,
                               .children = memory->child_pointers,
                               .release = release_batch,
                               .private_data = memory};
}

/* Writing: rows become visible when their checkpoint commits. */

static void run_job(const forebay_table *table, const char *commit_user, const row *rows, size_t n) {
    const int64_t checkpoint = 1;
    forebay_writer *writer;
    forebay_committer *committer;
    forebay_buffer *message;
    check(forebay_writer_open(table, commit_user, NULL, 0, &writer));
    check(forebay_committer_open(table, commit_user, NULL, 0, &committer));

    struct ArrowArray batch = make_batch(rows, n);
    check(forebay_writer_write(writer, &batch, &columns));
    check(forebay_writer_prepare(writer, checkpoint, false, &message));
    /* A real job stores the message with its checkpoint here, and commits it again after a restart. */
    forebay_bytes bytes = forebay_buffer_bytes(message);
    check(forebay_committer_commit(committer, checkpoint, &bytes, 1, NULL, 0, NULL, NULL));

    forebay_buffer_free(message);
    forebay_committer_free(committer);
    forebay_writer_free(writer);
}

/* Reading: a follower's batches have _ROW_KIND as a fourth column. */

static void print_string(const struct ArrowArray *column, int64_t index, const char *end) {
    const int32_t *offsets = (const int32_t *)column->buffers[1] + column->offset + index;
    printf("%.*s%s", (int)(offsets[1] - offsets[0]), (const char *)column->buffers[2] + offsets[0], end);
}

static void print_stream(struct ArrowArrayStream *stream) {
    static const char *const kinds[] = {"+I", "-U", "+U", "-D"};
    for (;;) {
        struct ArrowArray batch;
        if (stream->get_next(stream, &batch) != 0) check(forebay_stream_error(stream));
        if (!batch.release) break;
        struct ArrowArray **column = batch.children;
        for (int64_t i = batch.offset; i < batch.offset + batch.length; i++) {
            if (batch.n_children == 4) printf("%s ", kinds[((const int8_t *)column[3]->buffers[1])[column[3]->offset + i]]);
            print_string(column[0], i, " ");
            printf("%" PRId64 " ", ((const int64_t *)column[1]->buffers[1])[column[1]->offset + i]);
            print_string(column[2], i, "\n");
        }
        batch.release(&batch);
    }
    stream->release(stream);
}

static void print_changes(forebay_follower *follower) {
    for (;;) {
        int64_t snapshot;
        struct ArrowArrayStream changes;
        check(forebay_follower_next(follower, 0, &snapshot, &changes));
        if (snapshot <= 0) break;
        print_stream(&changes);
    }
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > MAX_OPTIONS - 1) {
        fprintf(stderr, "usage: %s WAREHOUSE [KEY=VALUE ...]\n", argv[0]);
        return EXIT_FAILURE;
    }
    forebay_option options[MAX_OPTIONS] = {{"type", "paimon"}, {"metastore", "filesystem"}, {"warehouse", argv[1]}};
    size_t n_options = 3;
    for (int i = 2; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (equals) *equals = '\0';
        options[n_options++] = (forebay_option){argv[i], equals ? equals + 1 : ""};
    }

    /* No bucket count is given, so buckets are dynamic. */
    const forebay_option table_options[] = {
        {"primary-key", "dt,id"}, {"partition", "dt"}, {"changelog-producer", "lookup"}};
    forebay_catalog *catalog;
    forebay_table *table;
    check(forebay_catalog_open(NULL, options, n_options, &catalog));
    check(forebay_database_create(catalog, "my_db", false));
    check(forebay_table_create(catalog, "my_db", "my_tbl", &columns, table_options, COUNT(table_options), false));
    check(forebay_table_open(catalog, "my_db", "my_tbl", NULL, 0, &table));

    const row first[] = {{"20240108", 1, "apple"}, {"20240108", 2, "banana"}, {"20240109", 1, "cat"}, {"20240109", 2, "dog"}};
    run_job(table, "first-job", first, COUNT(first));

    forebay_scan *scan;
    forebay_follower *follower;
    check(forebay_scan_new(table, &scan));
    check(forebay_follower_open(scan, &follower));
    puts("A consumer starts with the current rows:");
    print_changes(follower);

    const row second[] = {{"20240108", 1, "hello"}, {"20240109", 2, "world"}};
    run_job(table, "second-job", second, COUNT(second));
    puts("It follows a second job's updates:");
    print_changes(follower);

    struct ArrowArrayStream rows;
    check(forebay_scan_read(scan, &rows));
    puts("A scan gives:");
    print_stream(&rows);

    forebay_follower_free(follower);
    forebay_scan_free(scan);
    forebay_table_free(table);
    check(forebay_database_drop(catalog, "my_db", false, true));
    forebay_catalog_free(catalog);
    return EXIT_SUCCESS;
}
