#include "job/record.h"
#include "hardware/node.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *file;
static sigset_t every_signal;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : "-";
}

static void record_exit(int status, void *unused) {
    (void)unused;
    record("exit %d", status);
}

void record_start(const char *path, uint64_t step, const char *gpus) {
    static char longest_line[MAX_CONTEXTS * 32];
    sigfillset(&every_signal);
    sigprocmask(SIG_BLOCK, &every_signal, NULL);
    if (!(file = fopen(path, "ae"))) {
        err(1, "cannot write %s", path);
    }
    // One write for each line, so that the lines of two processes never mix.
    setvbuf(file, longest_line, _IOLBF, sizeof longest_line);
    on_exit(record_exit, NULL);
    record("start %" PRIu64 " %s %s %s", step, variable("HOSTNAME"), variable("BERTH_VRAM_MIB"), gpus);
}

void record(const char *format, ...) {
    if (!file) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    fprintf(file, "%" PRIu64 " %d ", monotonic_ns(), getpid());
    vfprintf(file, format, arguments);
    fputc('\n', file);
    va_end(arguments);
}

void record_signal(uint64_t patience_ns) {
    siginfo_t info;
    int number = sigtimedwait(&every_signal, &info, &(struct timespec){patience_ns / SECOND, patience_ns % SECOND});
    if (number < 0) {
        return;
    }
    record("signal %d %d", number, info.si_pid);
    sigset_t this_one;
    sigemptyset(&this_one);
    sigaddset(&this_one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &this_one, NULL);
    sigprocmask(SIG_BLOCK, &this_one, NULL);
}
