// Joins the measuring harness to MPI.

#ifndef JOB_H
#define JOB_H

#include <mpi.h>

#include "measure.h"

// Reads the arguments and starts MPI, with MPI_THREAD_MULTIPLE for the suite called "threads".
void start_job(int argc, char **argv);

// Ends MPI, and returns the exit status.
int end_job(void);

#endif
