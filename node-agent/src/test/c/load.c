// The workloads of the guest's checks and benchmark. Usage: load CGROUP CPU_MASK RESULT_FILE KIND
// It joins the cgroup, keeps to the CPUs of the hexadecimal mask, and counts into the file, which Load.java reads.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define KEPT_WAKE_UPS 16384
#define MAX_CPUS 8
#define PREFETCHED_BATCHES 2
#define RELAY_THREADS 8
#define RELAY_ROUNDS 15 // About 1 ms on the instruction clock.

static struct result {
    _Atomic int64_t work; // Rounds of spinning.
    _Atomic int64_t steps;
    _Atomic int64_t wake_ups;
    _Atomic int64_t work_on_cpu[MAX_CPUS];
    int64_t wake_up_ns[KEPT_WAKE_UPS];
} *result;

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void spin_once(void) {
    for (int i = 0; i < 2000; i++) {
        __asm__ volatile("");
    }
    result->work++;
    result->work_on_cpu[sched_getcpu() % MAX_CPUS]++;
}

static void burn(int64_t ns) {
    for (int64_t until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns; clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;) {
        spin_once();
    }
}

static void woke(int64_t due) {
    result->wake_up_ns[result->wake_ups++ % KEPT_WAKE_UPS] = clock_ns(CLOCK_MONOTONIC) - due;
}

static void sleep_for(int64_t ns) {
    int64_t due = clock_ns(CLOCK_MONOTONIC) + ns;
    struct timespec until = {due / (1000 * MS), due % (1000 * MS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    woke(due);
}

static void open_pipe(int ends[2]) {
    if (pipe(ends)) {
        err(1, "pipe");
    }
}

static void give(int ends[2], int64_t token) {
    if (write(ends[1], &token, sizeof token) != sizeof token) {
        exit(0);
    }
}

static int64_t take(int ends[2]) {
    int64_t token;
    if (read(ends[0], &token, sizeof token) != sizeof token) {
        exit(0);
    }
    return token;
}

// A token is the time at which it was given. One that was there already woke nobody.
static void wait_for(int ends[2]) {
    int64_t asked = clock_ns(CLOCK_MONOTONIC), given = take(ends);
    if (given > asked) {
        woke(given);
    }
}

static void spin(void) {
    for (;;) {
        spin_once();
    }
}

static void nap(void) {
    for (;; result->steps++) {
        sleep_for(7 * MS);
        spin_once();
    }
}

// A loader process needs 4 ms of CPU for each batch, and the "GPU" 5 ms in which its process sleeps.
static void train(void) {
    int room[2], batches[2];
    open_pipe(room);
    open_pipe(batches);
    if (fork() == 0) {
        close(room[1]);
        for (;;) {
            wait_for(room);
            burn(4 * MS);
            give(batches, clock_ns(CLOCK_MONOTONIC));
        }
    }
    for (int i = 0; i < PREFETCHED_BATCHES; i++) {
        give(room, 0);
    }
    for (;; result->steps++) {
        wait_for(batches);
        give(room, clock_ns(CLOCK_MONOTONIC));
        sleep_for(5 * MS);
    }
}

static int batons[RELAY_THREADS][2];
static long runners;
static int leg_rounds;

static void *run_legs(void *number) {
    for (long own = (long)number;; result->steps++) {
        take(batons[own]);
        for (int round = 0; round < leg_rounds; round++) {
            spin_once();
        }
        give(batons[(own + 1) % runners], 0);
    }
    return NULL;
}

// Threads of which one at a time is runnable.
static void relay(long threads, int rounds) {
    runners = threads;
    leg_rounds = rounds;
    for (long i = 0; i < threads; i++) {
        open_pipe(batons[i]);
    }
    for (long i = 1; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_legs, (void *)i)) {
            errx(1, "pthread_create failed");
        }
    }
    give(batons[0], 0);
    run_legs(0);
}

static void settle(const char *cgroup, unsigned long mask, const char *result_file) {
    int file = open(result_file, O_RDWR);
    result = mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (result == MAP_FAILED) {
        err(1, "%s", result_file);
    }
    int procs = chdir(cgroup) ? -1 : open("cgroup.procs", O_WRONLY);
    if (procs < 0 || write(procs, "0", 1) != 1) {
        err(1, "%s", cgroup);
    }
    if (sched_setaffinity(0, sizeof mask, (cpu_set_t *)&mask)) {
        err(1, "sched_setaffinity");
    }
}

int main(int count, char **arguments) {
    if (count != 5) {
        errx(2, "usage: load CGROUP CPU_MASK RESULT_FILE spin|nap|train|relay|pingpong");
    }
    settle(arguments[1], strtoul(arguments[2], NULL, 16), arguments[3]);
    const char *kind = arguments[4];
    if (!strcmp(kind, "spin")) {
        spin();
    } else if (!strcmp(kind, "nap")) {
        nap();
    } else if (!strcmp(kind, "train")) {
        train();
    } else if (!strcmp(kind, "relay")) {
        relay(RELAY_THREADS, RELAY_ROUNDS);
    } else if (!strcmp(kind, "pingpong")) {
        relay(2, 0);
    }
    errx(2, "unknown kind '%s'", kind);
}
