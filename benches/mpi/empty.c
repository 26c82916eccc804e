// A job that starts, meets once and ends.

#include "job.h"

int main(int argc, char **argv) {
    start_job(argc, argv);
    greatest(0);
    return end_job();
}
