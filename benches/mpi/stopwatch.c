// Runs the command in its arguments, and reports the time from its start to its exit.

#include <spawn.h>
#include <sys/wait.h>

#include "measure.h"

extern char **environ;

double greatest(double value) {
    return value;
}

int main(int argc, char **argv) {
    require(argc > 1, "usage: stopwatch COMMAND");
    pid_t child;
    int status;
    double start = seconds_now();
    require(posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ) == 0, "cannot start it");
    require(waitpid(child, &status, 0) == child && status == 0, "the command failed");
    report("start to exit", 1e6 * (seconds_now() - start), "us");
}
