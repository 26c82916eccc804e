// Uses the MPI library that its argument names as a plug-in would: on a thread that loads it,
// unloads it and then ends.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *use(void *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (library == NULL) {
        return "cannot load it";
    }
    int (*init)(int *, char ***) = dlsym(library, "MPI_Init");
    int (*finalize)(void) = dlsym(library, "MPI_Finalize");
    return init(NULL, NULL) || finalize() || dlclose(library) ? "a call failed" : "unloaded";
}

int main(int argc, char **argv) {
    pthread_t thread;
    void *report;
    if (argc != 2 || pthread_create(&thread, NULL, use, argv[1]) || pthread_join(thread, &report)) {
        return 1;
    }
    puts(report);
}
