// Linked into every test program. With another MPI on the machine, a program could run on that
// one and pass, so this ends the process unless its MPI library is in EXPECTED_LIBRARIES.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void check_mapped_library(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    if (maps == NULL) {
        perror("/proc/self/maps");
        exit(EXIT_FAILURE);
    }
    int mapped = 0;
    char line[8192];
    while (fgets(line, sizeof line, maps) != NULL) {
        const char *name = strrchr(line, '/');
        if (name == NULL || strstr(name, "/libmpi") == NULL) {
            continue;
        }
        if (strstr(line, EXPECTED_LIBRARIES) == NULL) {
            fprintf(stderr, "an MPI library from outside %s is mapped: %s", EXPECTED_LIBRARIES,
                    line);
            exit(EXIT_FAILURE);
        }
        mapped = 1;
    }
    fclose(maps);
    if (!mapped) {
        fprintf(stderr, "no MPI library is mapped\n");
        exit(EXIT_FAILURE);
    }
}
