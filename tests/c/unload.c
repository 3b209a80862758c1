/* Loads and unloads the library, as in `unload LIBRARY`, while its threads are starting and ending. */
#include <assert.h>
#include <dlfcn.h>
#include <unistd.h>

#include "forebay.h"

#define LOAD(name) __typeof__(name) *name##_; *(void **)&name##_ = dlsym(library, #name)

int main(int argc, char **argv) {
    assert(argc == 2);
    for (int round = 0; round < 20; round++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        assert(library);
        LOAD(forebay_engine_new);
        LOAD(forebay_engine_free);
        LOAD(forebay_engine_counters);
        forebay_engine *engine;
        size_t counters;
        assert(!forebay_engine_new_(NULL, 0, &engine));
        assert(!forebay_engine_counters_(NULL, NULL, 0, &counters));
        forebay_engine_free_(engine);
        assert(!dlclose(library));
    }
    usleep(100000);
    return 0;
}
