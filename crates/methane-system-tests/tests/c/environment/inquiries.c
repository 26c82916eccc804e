// The small calls: states, versions, timers, memory, conversions and the profiling names.
//
// ranks: 1

#include "check.h"

#include <stdint.h>
#include <unistd.h>

static int intercepted;

int MPI_Comm_size(MPI_Comm comm, int *size) {
    intercepted++;
    return PMPI_Comm_size(comm, size);
}

static void check_state(int initialized, int finalized) {
    int flag, version, subversion;
    MPI_Initialized(&flag);
    CHECK_EQ(flag, initialized);
    MPI_Finalized(&flag);
    CHECK_EQ(flag, finalized);
    MPI_Get_version(&version, &subversion);
    CHECK(version == MPI_VERSION && subversion == MPI_SUBVERSION);
    MPI_Abi_get_version(&version, &subversion);
#ifdef MPI_ABI_VERSION
    CHECK(version == MPI_ABI_VERSION && subversion == MPI_ABI_SUBVERSION);
#else
    CHECK(version == -1 && subversion == -1);
#endif
}

static void names_and_time(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING], host[256];
    int length;
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Methane ", 8) == 0);
    MPI_Get_processor_name(text, &length);
    gethostname(host, sizeof host);
    CHECK_STR(text, host);

    double start = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - start >= 0.0019 && MPI_Wtick() > 0);
}

static void aligned_memory(void) {
    char *base;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
    MPI_Alloc_mem(100, info, &base);
    CHECK_EQ((uintptr_t)base % 65536, 0);
    CHECK_EQ(MPI_Aint_add((MPI_Aint)base, 99), (MPI_Aint)&base[99]);
    CHECK_EQ(MPI_Aint_diff((MPI_Aint)base, (MPI_Aint)&base[99]), -99);
    MPI_Free_mem(base);

    CHECK(MPI_Info_fromint(MPI_Info_toint(info)) == info);
    MPI_Info_free(&info);
}

static void conversions(void) {
    int tag;
    MPI_Request request;
    MPI_Status status;
    CHECK(MPI_Type_fromint(MPI_Type_toint(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
    CHECK(MPI_File_fromint(MPI_File_toint(MPI_FILE_NULL)) == MPI_FILE_NULL);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 8, MPI_COMM_SELF, &request);
    MPI_Send(NULL, 0, MPI_INT, 0, 8, MPI_COMM_SELF);
    request = MPI_Request_fromint(MPI_Request_toint(request));
    MPI_Wait(&request, &status);
    MPI_Status_get_tag(&status, &tag);
    CHECK_EQ(tag, 8);
    MPI_Status_set_source(&status, 3);
    CHECK_EQ(status.MPI_SOURCE, 3);
#ifndef MPI_ABI_VERSION
    MPI_Fint fortran[MPI_F_STATUS_SIZE];
    MPI_Status_c2f(&status, fortran);
    CHECK(fortran[MPI_F_SOURCE] == 3 && fortran[MPI_F_TAG] == 8);
#endif
}

static void check_fortran_key(const char *key, const char *expected) {
    MPI_Info info;
    char value[16] = "";
    int length = sizeof value, found;
    CHECK_OK(MPI_Abi_get_fortran_info(&info));
    CHECK_OK(MPI_Info_get_string(info, key, &length, value, &found));
    CHECK_STR(value, expected);
    MPI_Info_free(&info);
}

static void fortran_info(void) {
    MPI_Info info;
#ifdef MPI_ABI_VERSION
    check_fortran_key("mpi_real2_supported", "true");
#else
    CHECK_OK(MPI_Abi_get_fortran_info(&info));
    CHECK(info == MPI_INFO_NULL);
#endif
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_real2_supported", "false");
    CHECK_OK(MPI_Abi_set_fortran_info(info));
    MPI_Info_free(&info);
    check_fortran_key("mpi_real2_supported", "false");
    check_fortran_key("mpi_integer_size", "4");
}

int main(void) {
    int provided;
    MPI_Comm parent;
    check_state(0, 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    CHECK_EQ(provided, MPI_THREAD_FUNNELED);
    check_state(1, 0);
    names_and_time();
    aligned_memory();
    conversions();
    fortran_info();
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL && !MPIX_Query_cuda_support());
    CHECK_OK(MPI_Pcontrol(1, "ignored"));
    CHECK(size_of(MPI_COMM_WORLD) == 1 && intercepted == 1);
    MPI_Finalize();
    check_state(1, 1);
}
