// Assertions for the C tests. A failed one prints its place and its values, and ends the process,
// and with it the job.

#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The number of elements in an array.
#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Fails with a message, formatted as by printf.
#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))

// Two integers are equal.
#define CHECK_EQ(actual, expected) \
    check_equal(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))

// Two strings are equal.
#define CHECK_STR(actual, expected) check_string(__FILE__, __LINE__, #actual, actual, expected)

// A call returns MPI_SUCCESS, or an error of the given class. See also return_errors.
#define CHECK_OK(call) CHECK_CLASS(call, MPI_SUCCESS)
#define CHECK_CLASS(call, expected) check_class(__FILE__, __LINE__, #call, call, expected)

__attribute__((noreturn, format(printf, 3, 4))) static inline void
check_fail(const char *file, int line, const char *format, ...) {
    char message[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    const char *rank = getenv("PMI_RANK");
    fprintf(stderr, "%s:%d: rank %s: %s\n", file, line, rank ? rank : "0", message);
    exit(EXIT_FAILURE);
}

static inline void check_equal(const char *file, int line, const char *text, long long actual,
                               long long expected) {
    if (actual != expected) {
        check_fail(file, line, "%s is %lld, not %lld", text, actual, expected);
    }
}

static inline void check_string(const char *file, int line, const char *text, const char *actual,
                                const char *expected) {
    if (strcmp(actual, expected) != 0) {
        check_fail(file, line, "%s is \"%s\", not \"%s\"", text, actual, expected);
    }
}

static inline void check_class(const char *file, int line, const char *text, int code,
                               int expected) {
    int actual = MPI_SUCCESS;
    if (code != MPI_SUCCESS) {
        MPI_Error_class(code, &actual);
    }
    if (actual != expected) {
        char message[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(code, message, &length);
        check_fail(file, line, "%s gave class %d (%s), not %d", text, actual, message, expected);
    }
}

static inline int rank_in(MPI_Comm comm) {
    int rank;
    CHECK_OK(MPI_Comm_rank(comm, &rank));
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    CHECK_OK(MPI_Comm_size(comm, &size));
    return size;
}

// Makes errors on the predefined communicators come back as codes.
static inline void return_errors(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

// Zeroed memory, to be freed by the caller. Never null, even for no elements.
static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    CHECK(memory != NULL);
    return memory;
}

#endif
