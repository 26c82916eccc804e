// Calls functions with one bad argument at a time, and fails if any of them crashes or hangs.
//
// Each argument names a function and, after a colon, gives a letter for each of its parameters: a
// capital for a handle, `p` for a pointer, `f` for a callback, `r` for a peer, and `n` or `z` for a
// number whose good value is one or zero. The other parameters get
// good values. Each function runs in a process of its own, as a world of one.

#define _GNU_SOURCE

#include <dlfcn.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { MOST_PARAMETERS = 16, ROOM = 1 << 14, SECONDS = 60, MADE_UP = 0x12345678 };

typedef intptr_t Word;
typedef int Function(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                     Word, Word, Word);

static int harmless_callback(void) {
    return MPI_SUCCESS;
}

static Word good_handles['Z' + 1], stale_handles['Z' + 1];

// Makes one handle of each kind that can be freed, and frees them if `stale`.
static void make_handles(Word *handles, int stale) {
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Group group;
    MPI_Info info;
    MPI_Win window;
    MPI_File file;
    MPI_Session session;
    void *base;
    int one = 1;
    MPI_Cart_create(MPI_COMM_SELF, 1, &one, &one, 0, &comm);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Comm_group(comm, &group);
    MPI_Info_create(&info);
    MPI_Win_allocate(64, 1, info, comm, &base, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_File_open(comm, "scratch", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    handles['C'] = (Word)comm;
    handles['D'] = (Word)type;
    handles['G'] = (Word)group;
    handles['I'] = (Word)info;
    handles['W'] = (Word)window;
    handles['F'] = (Word)file;
    handles['S'] = (Word)session;
    handles['O'] = (Word)(stale ? MPI_OP_NULL : MPI_SUM);
    handles['E'] = (Word)(stale ? MPI_ERRHANDLER_NULL : MPI_ERRORS_RETURN);
    if (stale) {
        MPI_Session_finalize(&session);
        MPI_File_close(&file);
        MPI_Win_free(&window);
        MPI_Info_free(&info);
        MPI_Group_free(&group);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
}

// A rank is MPI_PROC_NULL, so that nothing waits for a message.
static Word good(char kind, int position) {
    static int rooms[MOST_PARAMETERS][ROOM];
    switch (kind) {
    case 'n':
        return 1;
    case 'r':
        return MPI_PROC_NULL;
    case 'z':
        return 0;
    case 'p':
        return (Word)memset(rooms[position], 0, sizeof rooms[position]);
    case 'f':
        return (Word)harmless_callback;
    default:
        return good_handles[(int)kind];
    }
}

static Word bad(char kind, int variant) {
    if (kind == 'p' || kind == 'f') {
        return 0;
    }
    if (kind >= 'a') {
        return variant ? INT32_MIN : -77;
    }
    return variant ? MADE_UP : stale_handles[(int)kind];
}

static void sweep(const char *name, const char *kinds) {
    Function *function = (Function *)dlsym(RTLD_DEFAULT, name);
    CHECK(function != NULL);
    MPI_Init(NULL, NULL);
    return_errors();
    make_handles(good_handles, 0);
    make_handles(stale_handles, 1);
    int provided;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    for (int trial = 0; kinds[trial / 2]; trial++) {
        Word a[MOST_PARAMETERS] = {0};
        for (int i = 0; kinds[i]; i++) {
            a[i] = i == trial / 2 ? bad(kinds[i], trial % 2) : good(kinds[i], i);
        }
        int code = function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                            a[12], a[13], a[14], a[15]);
        int class = MPI_SUCCESS;
        MPI_Error_class(code, &class);
        if (class == MPI_ERR_INTERN && strncmp(name, "MPI_T_", 6) != 0) {
            FAIL("parameter %d of %s caused an internal error", trial / 2, name);
        }
    }
}

int main(int argc, char **argv) {
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        char *kinds = strchr(argv[i], ':');
        *kinds++ = '\0';
        if (fork() == 0) {
            alarm(SECONDS);
            sweep(argv[i], kinds);
            _exit(0);
        }
        int status;
        wait(&status);
        if (status != 0) {
            fprintf(stderr, "%s ended with status %#x\n", argv[i], (unsigned)status);
            failures++;
        }
    }
    return failures > 0;
}
