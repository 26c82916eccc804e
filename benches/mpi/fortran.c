// Short messages and reductions from Fortran, between two ranks. The loops are in fortran.f90.

#include "job.h"

enum { WINDOW = 64 };

void pingpong(long iterations);
void exchange(long iterations);
void allreduce(long iterations);

int main(int argc, char **argv) {
    start_job(argc, argv);
    require(ranks == 2, "it needs two ranks");
    measure((Case){.run = pingpong, .operations = 2}, "Fortran pingpong 8 B");
    measure((Case){.run = exchange, .operations = WINDOW}, "Fortran exchange 8 B");
    measure((Case){.run = allreduce, .operations = 1}, "Fortran allreduce 8 B");
    return end_job();
}
