// berth-freeze: moves the GPU state of other processes into host memory and back, for the agent.
//
//   berth-freeze freeze LOCK SECONDS PID...  locks all the processes and then checkpoints each, until one call fails
//   berth-freeze thaw LOCK SECONDS PID...    brings each process back to running
//
// Both go on from whichever state a process is in. They first wait for a lock on the file LOCK, so that a run which has
// outlived its agent never overlaps the next one, and SIGALRM ends them after SECONDS.
// The output has a line "failed CALL CODE" for each failure, a line "PID STATE" for each process, and a last line
// "driver MICROSECONDS" with the time that the driver took. The status 1 means that nothing was changed.
#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

// The work that a process has submitted must finish within this time.
enum { LOCK_TIMEOUT_MS = 10000, UNKNOWN = -1 };

static void *library;
static long driver_us;

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool finish(const char *call, CUresult result, long start_us) {
    driver_us += now_us() - start_us;
    if (result != CUDA_SUCCESS) {
        printf("failed %s %d\n", call, result);
    }
    return result == CUDA_SUCCESS;
}

#define CALL(name, ...)                                                                                                \
    ({                                                                                                                 \
        __typeof__(&name) function = dlsym(library, #name);                                                            \
        long start_us = now_us();                                                                                      \
        finish(#name, function ? function(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED, start_us);                          \
    })

static int state_of(int pid) {
    CUprocessState state;
    return CALL(cuCheckpointProcessGetState, pid, &state) ? (int)state : UNKNOWN;
}

static const char *name_of(int state) {
    static const char *const NAMES[] = {"running", "locked", "checkpointed", "failed"};
    return state >= 0 && state <= CU_PROCESS_STATE_FAILED ? NAMES[state] : "unknown";
}

// No process is checkpointed until all are locked, because one may wait for another's work.
// Returns how many of the processes it may have changed.
static int freeze(const int *pids, int count) {
    for (int i = 0; i < count; i++) {
        int state = state_of(pids[i]);
        if (state == UNKNOWN) {
            return i;
        }
        if (state == CU_PROCESS_STATE_RUNNING &&
            !CALL(cuCheckpointProcessLock, pids[i], &(CUcheckpointLockArgs){.timeoutMs = LOCK_TIMEOUT_MS})) {
            return i + 1;
        }
    }
    for (int i = 0; i < count; i++) {
        if (state_of(pids[i]) != CU_PROCESS_STATE_CHECKPOINTED &&
            !CALL(cuCheckpointProcessCheckpoint, pids[i], &(CUcheckpointCheckpointArgs){0})) {
            break;
        }
    }
    return count;
}

static int thaw(const int *pids, int count) {
    for (int i = 0; i < count; i++) {
        if (state_of(pids[i]) == CU_PROCESS_STATE_CHECKPOINTED) {
            CALL(cuCheckpointProcessRestore, pids[i], &(CUcheckpointRestoreArgs){0});
        }
    }
    for (int i = 0; i < count; i++) {
        if (state_of(pids[i]) == CU_PROCESS_STATE_LOCKED) {
            CALL(cuCheckpointProcessUnlock, pids[i], &(CUcheckpointUnlockArgs){0});
        }
    }
    return count;
}

int main(int argc, char **argv) {
    if (argc < 5 || (strcmp(argv[1], "freeze") && strcmp(argv[1], "thaw")) || atoi(argv[3]) <= 0) {
        errx(2, "usage: berth-freeze freeze|thaw LOCK SECONDS PID...");
    }
    int count = argc - 4, pids[count];
    for (int i = 0; i < count; i++) {
        if ((pids[i] = atoi(argv[i + 4])) <= 0) {
            errx(2, "'%s' is not a PID", argv[i + 4]);
        }
    }
    alarm(atoi(argv[3]));
    // The agent that reads the output may have been killed.
    signal(SIGPIPE, SIG_IGN);
    int lock = open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX)) {
        err(1, "cannot lock %s", argv[2]);
    }
    const char *path = getenv("BERTH_CUDA_LIBRARY");
    if (!(library = dlopen(path ? path : "libcuda.so.1", RTLD_NOW))) {
        errx(1, "%s", dlerror());
    }
    if (!CALL(cuInit, 0)) {
        return 1;
    }
    int reached = (strcmp(argv[1], "freeze") ? thaw : freeze)(pids, count);
    for (int i = 0; i < count; i++) {
        printf("%d %s\n", pids[i], i < reached ? name_of(state_of(pids[i])) : "untouched");
    }
    printf("driver %ld\n", driver_us);
    return 0;
}
