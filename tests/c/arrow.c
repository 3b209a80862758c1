/* Batches that are odd but valid give the right rows, and malformed ones are refused without being read past. */
#include "support.h"

static void check_layout(const char *name, size_t skew, int64_t batch_offset, int64_t column_offset) {
    struct fixture it = open_fixture(name, skew % 2 == 0);
    forebay_writer *writer;
    struct ArrowArray batch = make_batch(0, 700, skew), empty = make_batch(0, 0, skew);
    for (int i = 0; i < 3; i++) {
        batch.children[i]->offset = column_offset;
        batch.children[i]->length -= column_offset;
    }
    batch.offset = batch_offset;
    const int64_t rows = batch.length -= batch_offset + column_offset;
    OK(forebay_writer_open(it.table, "job", NULL, 0, &writer));
    OK(forebay_writer_write(writer, &empty, columns()));
    OK(forebay_writer_write(writer, &batch, columns()));
    OK(checkpoint(it.table, writer, 1));
    check_table(it.table, batch_offset + column_offset, rows);
    forebay_writer_free(writer);
    free_fixture(it);
}

void test_arrow_layouts(void) {
    check_layout("odd", 1, 0, 0);
    check_layout("four", 4, 0, 0);
    check_layout("as_java_aligns_decimals", 8, 0, 0);
    check_layout("sliced_batch", 0, 13, 0);
    check_layout("sliced_columns", 0, 0, 67);
    check_layout("all_at_once", 3, 13, 67);
}

/* A copy of the schema that can be spoilt. */
struct input {
    struct ArrowArray batch;
    struct ArrowSchema schema, fields[3], *pointers[3];
};

/* False after the last way. */
static bool spoil(struct input *input, int way) {
    struct ArrowArray *batch = &input->batch, *k = batch->children[0], *s = batch->children[1];
    struct ArrowSchema *schema = &input->schema, *field = &input->fields[1];
    int32_t *ends = (int32_t *)s->buffers[1];
    static const uint8_t no_rows[2] = {0, 0};
    switch (way) {
    case 0: batch->length = -1; break;
    case 1: batch->length = 11; break;
    case 2: batch->length = INT64_MAX; break;
    case 3: batch->offset = -1; break;
    case 4: batch->offset = 1; break;
    case 5: batch->offset = INT64_MAX; break;
    case 6: batch->n_children = 2; break;
    case 7: batch->n_children = -1; break;
    case 8: batch->children = NULL; break;
    case 9: batch->children[2] = NULL; break;
    case 10: batch->n_buffers = 0; break;
    case 11: batch->buffers = NULL; break;
    case 12: batch->null_count = 10, batch->buffers[0] = no_rows; break;
    case 13: k->length = 9; break;
    case 14: k->offset = -1; break;
    case 15: k->n_buffers = 1; break;
    case 16: k->n_buffers = INT64_MAX; break;
    case 17: k->buffers[1] = NULL; break;
    case 18: k->null_count = 1; break;
    case 19: k->null_count = -1, k->buffers[0] = no_rows; break;
    case 20: k->n_children = 1, k->children = batch->children; break;
    case 21: s->buffers[1] = NULL; break;
    case 22: s->buffers[2] = NULL; break;
    case 23: ends[0] = -1; break;
    case 24: ends[5] = INT32_MAX; break;
    case 25: ends[5] = 0; break;
    case 26: ends[10] = -1; break;
    case 27: *(char *)s->buffers[2] = '\xff'; break;
    case 28: schema->format = NULL; break;
    case 29: schema->format = "l"; break;
    case 30: schema->n_children = -1; break;
    case 31: schema->children = NULL; break;
    case 32: schema->release = NULL; break;
    case 33: input->pointers[1] = NULL; break;
    case 34: input->pointers[1] = schema; break;
    case 35: field->format = ""; break;
    case 36: field->format = "+l"; break;
    case 37: field->format = "w:-1"; break;
    case 38: field->format = "d:99999999999,"; break;
    case 39: field->format = "vu"; break;
    case 40: field->name = "\xff"; break;
    case 41: field->dictionary = field; break;
    case 42: field->metadata = "\xff\xff\xff\xff"; break;
    case 43: input->fields[0].dictionary = field; break;
    case 44: ((int64_t *)batch->children[2]->buffers[1])[1] = INT64_MAX; break;
    default: return false;
    }
    return true;
}

void test_malformed_arrow(void) {
    struct fixture it = open_fixture("t", true);
    forebay_writer *writer;
    OK(forebay_writer_open(it.table, "job", NULL, 0, &writer));
    for (int way = 0;; way++) {
        struct input input = {.batch = make_batch(0, 10, 0), .schema = *columns()};
        input.schema.children = input.pointers;
        for (int i = 0; i < 3; i++) *(input.pointers[i] = &input.fields[i]) = *columns()->children[i];
        const bool spoilt = spoil(&input, way);
        printf("way %d\n", way);
        fflush(stdout);
        uint32_t targets[10];
        EXPECT(spoilt ? FOREBAY_INVALID : 0,
               forebay_table_route_to_assigners(it.table, &input.batch, &input.schema, 2, targets));
        EXPECT(spoilt ? FOREBAY_INVALID : 0, forebay_writer_write(writer, &input.batch, &input.schema));
        if (!spoilt) break;
        CHECK(live_batches == 0);
    }
    OK(checkpoint(it.table, writer, 1));
    check_table(it.table, 0, 10);
    forebay_writer_free(writer);
    free_fixture(it);
}
