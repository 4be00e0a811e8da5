// Many threads and processes under one budget.
#include "scenarios.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 8, CROWD = 400 };

static _Atomic int pieces_held;

// Three pieces of 288 MiB fit, and four do not.
static void *allocate_in_turns(void *by_pool) {
    start();
    for (int i = 0; i < 300; i++) {
        CUdeviceptr pointer;
        if ((by_pool ? cuMemAllocAsync(&pointer, 288 * MIB, NULL) : cuMemAlloc(&pointer, 288 * MIB)) == CUDA_SUCCESS) {
            CHECK(++pieces_held <= 3);
            usleep(50);
            pieces_held--;
            OK(cuMemFree(pointer));
        }
    }
    return NULL;
}

void threads(void) {
    pthread_t all[THREADS];
    CUdeviceptr pointer;
    start();
    for (int i = 0; i < THREADS; i++) {
        CHECK(!pthread_create(&all[i], NULL, allocate_in_turns, i % 2 ? all : NULL));
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(all[i], NULL);
    }
    OK(cuMemAlloc(&pointer, ROOM_MIB * MIB));
    REFUSED(cuMemAlloc(&pointer, 1));
}

static void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

void forks(void) {
    CUdeviceptr pointer;
    start();
    OK(cuMemAlloc(&pointer, 500 * MIB));
    pid_t child = fork();
    if (!child) {
        start();
        REFUSED(cuMemAlloc(&pointer, 500 * MIB));
        OK(cuMemAlloc(&pointer, 300 * MIB));
        _exit(0);
    }
    await_success(child);
    CHECK(free_mib() == FREE_MIB - 500);
}

// Each child dies at another point of its allocations.
void killed(void) {
    CUdeviceptr pointer;
    for (int round = 0; round < 40; round++) {
        pid_t child = fork();
        if (!child) {
            start();
            OK(cuMemAlloc(&pointer, 600 * MIB));
            for (;;) {
                OK(cuMemAlloc(&pointer, 300 * MIB));
                OK(cuMemFree(pointer));
            }
        }
        int status;
        usleep(2000 + 97 * round);
        CHECK(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    }
    start();
    OK(cuMemAlloc(&pointer, ROOM_MIB * MIB));
}

// HAMi 1662: hundreds of processes took a minute to start. This prints how many of them got 4 MiB, with free contexts.
void crowd(void) {
    int answers[2], end[2], granted = 0;
    CHECK(!pipe(answers) && !pipe(end));
    for (int i = 0; i < CROWD; i++) {
        if (!fork()) {
            CUdeviceptr pointer;
            start();
            char got = cuMemAlloc(&pointer, 4 * MIB) == CUDA_SUCCESS;
            close(end[1]);
            _exit(write(answers[1], &got, 1) != 1 || read(end[0], &got, 1) != 0);
        }
    }
    close(answers[1]);
    for (int i = 0; i < CROWD; i++) {
        char got;
        CHECK(read(answers[0], &got, 1) == 1);
        granted += got;
    }
    close(end[1]);
    while (wait(NULL) > 0) {
    }
    printf("%d\n", granted);
}

// The job's checkpoint signal must stay the job's.
void signals(void) {
    CUdeviceptr pointer;
    start();
    REFUSED(cuMemAlloc(&pointer, 2048 * MIB));
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action;
        CHECK(!sigaction(number, NULL, &action) && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
    }
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

// The small allocations stay within one MiB, for which the simulated driver does almost nothing.
void benchmark(void) {
    enum { ROUNDS = 2000000 };
    CUdeviceptr kept, pointer;
    start();
    OK(cuMemAlloc(&kept, 1));
    double begin = nanoseconds();
    for (int i = 0; i < ROUNDS; i++) {
        OK(cuMemAlloc(&pointer, 512) || cuMemFree(pointer));
    }
    double allocated = nanoseconds();
    for (int i = 0; i < ROUNDS; i++) {
        OK(cuMemAllocAsync(&pointer, 512, NULL) || cuMemFreeAsync(pointer, NULL));
    }
    double pooled = nanoseconds();
    for (int i = 0; i < ROUNDS; i++) {
        OK(cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    }
    printf("allocate and free %.0f ns, the same from a pool %.0f ns, launch %.1f ns\n", (allocated - begin) / ROUNDS,
           (pooled - allocated) / ROUNDS, (nanoseconds() - pooled) / ROUNDS);
}
