/* Runs one test, as in `abi WAREHOUSE cancel`, and checks that it leaves no batch, thread or open file behind. */
#include <dirent.h>
#include <unistd.h>

#include "support.h"

static const struct {
    const char *name;
    void (*run)(void);
} TESTS[] = {
    {"null_arguments", test_null_arguments},
    {"orders_of_frees", test_orders_of_frees},
    {"arrow_layouts", test_arrow_layouts},
    {"malformed_arrow", test_malformed_arrow},
    {"panic", test_panic},
    {"full_disk", test_full_disk},
    {"cancel", test_cancel},
    {"shared_handles", test_shared_handles},
    {"fork", test_fork},
};

static int entries(const char *path) {
    DIR *dir = opendir(path);
    int count = 0;
    while (readdir(dir)) count++;
    closedir(dir);
    return count;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    warehouse = argv[1];
    /* The default engine's threads last as long as the process. */
    size_t counters, index = 0;
    OK(forebay_engine_counters(NULL, NULL, 0, &counters));
    const int threads = entries("/proc/self/task"), files = entries("/proc/self/fd");
    while (strcmp(TESTS[index].name, argv[2])) CHECK(++index < COUNT(TESTS));
    TESTS[index].run();
    CHECK(live_batches == 0);
    /* A free does not wait for the threads that it stops. */
    while (entries("/proc/self/task") > threads) usleep(1000);
    CHECK(entries("/proc/self/fd") == files);
    return 0;
}
