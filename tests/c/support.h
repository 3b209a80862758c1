/* What the C tests share: checks, batches made by hand, and a table to work on. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forebay.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
/* The call must end with this code, and its error is freed. */
#define EXPECT(code, call) expect(__FILE__, __LINE__, (code), (call))
#define OK(call) EXPECT(0, call)

_Noreturn void fail(const char *file, int line, const char *message);
void expect(const char *file, int line, int32_t code, forebay_error *error);

/* The columns: k BIGINT, s STRING, d DECIMAL(20, 0). Key k has the text "row k", and d is k. */
struct ArrowSchema *columns(void);

/* The keys first to first + rows. Each buffer is a block of its own that ends where its bytes do, and begins `skew`
   bytes past an aligned address. */
struct ArrowArray make_batch(int64_t first, int64_t rows, size_t skew);
/* The batches that have been made and not released. */
extern atomic_int live_batches;

struct fixture {
    forebay_engine *engine;
    forebay_catalog *catalog;
    forebay_table *table;
};

extern const char *warehouse;

/* Opens a table on an engine of its own, and first makes it if it is missing. It has a key if `keyed`. */
struct fixture open_fixture(const char *name, bool keyed);
void free_fixture(struct fixture fixture);

/* Prepares what the writer holds and commits it under the user "job". */
forebay_error *checkpoint(const forebay_table *table, forebay_writer *writer, int64_t number);
forebay_error *insert(const forebay_table *table, int64_t number, int64_t first, int64_t rows);

struct ArrowArrayStream read_table(const forebay_table *table);
/* Checks each row against its key, and gives the sum of the keys. */
int64_t check_rows(const struct ArrowArray *batch);
/* Checks that the table holds the keys first to first + rows. */
void check_table(const forebay_table *table, int64_t first, int64_t rows);

void test_null_arguments(void);
void test_orders_of_frees(void);
void test_arrow_layouts(void);
void test_malformed_arrow(void);
void test_panic(void);
void test_full_disk(void);
void test_cancel(void);
void test_shared_handles(void);
void test_fork(void);

#endif
