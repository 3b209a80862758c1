/*
 * Plain files: copies a directory of Parquet files into another, which may be in another bucket.
 *
 *     plain_files SOURCE SINK [KEY=VALUE ...]
 *
 * The source's files store a column named `file.name`. The sink gets it as `name`, with the `path` of the file that the
 * row came from. The pairs are further options of both tables, such as fs.oss.endpoint or fs.oss.jindo.buckets.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <forebay.h>

enum { MAX_OPTIONS = 24 };

static void check(forebay_error *error) {
    if (!error) return;
    fprintf(stderr, "error %" PRId32 ": %s\n", forebay_error_code(error), forebay_error_message(error));
    exit(EXIT_FAILURE);
}

/* Both tables have two STRING columns, so a batch of the source is one of the sink under other names. */

static void release(struct ArrowSchema *schema) { schema->release = NULL; }

#define STRING(column) &(struct ArrowSchema){.format = "u", .name = column, .flags = ARROW_FLAG_NULLABLE, .release = release}
#define COLUMNS(a, b) {.format = "+s", .n_children = 2, .children = (struct ArrowSchema *[]){a, b}, .release = release}

static const struct ArrowSchema source_columns = COLUMNS(STRING("file.name"), STRING("file.path"));
static const struct ArrowSchema sink_columns = COLUMNS(STRING("name"), STRING("path"));

static int64_t copy(const forebay_table *source, forebay_writer *writer) {
    forebay_scan *scan;
    struct ArrowArrayStream stream;
    check(forebay_scan_new(source, &scan));
    check(forebay_scan_read(scan, &stream));
    forebay_scan_free(scan);
    for (int64_t rows = 0;;) {
        struct ArrowArray batch;
        if (stream.get_next(&stream, &batch) != 0) check(forebay_stream_error(&stream));
        if (!batch.release) {
            stream.release(&stream);
            return rows;
        }
        rows += batch.length;
        check(forebay_writer_write(writer, &batch, &sink_columns));
    }
}

int main(int argc, char **argv) {
    if (argc < 3 || argc >= MAX_OPTIONS) {
        fprintf(stderr, "usage: %s SOURCE SINK [KEY=VALUE ...]\n", argv[0]);
        return EXIT_FAILURE;
    }
    forebay_option options[MAX_OPTIONS] = {{"path", argv[2]}, {"connector", "filesystem"}, {"format", "parquet"}};
    for (int i = 3; i < argc; i++) {
        size_t length = strcspn(argv[i], "=");
        options[i] = (forebay_option){argv[i], argv[i] + length + (argv[i][length] == '=')};
        argv[i][length] = '\0';
    }
    forebay_table *source, *sink;
    check(forebay_files_open(NULL, &sink_columns, options, (size_t)argc, &sink));
    options[0].value = argv[1];
    options[argc] = (forebay_option){"metadata-columns", "file.path"};
    check(forebay_files_open(NULL, &source_columns, options, (size_t)argc + 1, &source));

    forebay_writer *writer;
    forebay_committer *committer;
    forebay_buffer *message;
    check(forebay_writer_open(sink, "copy-job", NULL, 0, &writer));
    check(forebay_committer_open(sink, "copy-job", NULL, 0, &committer));
    int64_t rows = copy(source, writer);

    /* The files appear only now. A user's checkpoint lands once, so a second run of this job is refused. */
    const int64_t checkpoint = 1;
    check(forebay_writer_prepare(writer, checkpoint, false, &message));
    forebay_bytes bytes = forebay_buffer_bytes(message);
    check(forebay_committer_commit(committer, checkpoint, &bytes, 1, NULL, 0, NULL, NULL));
    printf("Copied %" PRId64 " rows.\n", rows);

    forebay_buffer_free(message);
    forebay_committer_free(committer);
    forebay_writer_free(writer);
    forebay_table_free(sink);
    forebay_table_free(source);
    return EXIT_SUCCESS;
}
