#include "job/files.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

// A reader, or a kill, finds the old line or the new one, never half. The draft is not named checkpoint.PID, which
// the agent would take for a rank's acknowledgement.
static bool replace(const char *path, const char *prefix, const char *text) {
    char draft[PATH_MAX + 16];
    snprintf(draft, sizeof draft, "%s~%d", path, getpid());
    FILE *file = fopen(draft, "w");
    if (!file) {
        return false;
    }
    bool written = fprintf(file, "%s%s\n", prefix, text) > 0;
    return !fclose(file) && written && !rename(draft, path);
}

uint64_t load_step(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file && errno == ENOENT) {
        return 0;
    }
    if (!file) {
        err(1, "cannot read %s", path);
    }
    uint64_t step;
    if (fscanf(file, "%" SCNu64, &step) != 1) {
        errx(1, "%s holds no step number", path);
    }
    fclose(file);
    return step;
}

bool store_step(const char *path, uint64_t step) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, step);
    return replace(path, "", text);
}

void report(const char *name, uint64_t step) {
    static bool warned;
    const char *folder = getenv("BERTH_DIR");
    if (!folder || !*folder) {
        return;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (!store_step(path, step) && !warned) {
        warn("cannot write %s", path);
        warned = true;
    }
}

void lay_proc_entry(void) {
    const char *root = getenv("BERTH_SIM_PROC_ROOT"), *cgroup = getenv("BERTH_SIM_CGROUP");
    if (!root || !cgroup) {
        return;
    }
    static const char *const LINKED[] = {"stat", "status", "comm", "cmdline", "task"};
    char path[PATH_MAX], real[64];
    snprintf(path, sizeof path, "%s/%d", root, getpid());
    bool laid = !mkdir(path, 0755) || errno == EEXIST;
    for (size_t i = 0; laid && i < sizeof LINKED / sizeof *LINKED; i++) {
        snprintf(real, sizeof real, "/proc/%d/%s", getpid(), LINKED[i]);
        snprintf(path, sizeof path, "%s/%d/%s", root, getpid(), LINKED[i]);
        laid = !symlink(real, path) || errno == EEXIST;
    }
    snprintf(path, sizeof path, "%s/%d/cgroup", root, getpid());
    if (!laid || !replace(path, "0::", cgroup)) {
        err(1, "cannot lay %s/%d", root, getpid());
    }
}

void act_on_host(double cores, double io_wait, uint64_t now_ns) {
    static struct {
        double cores, io_wait, cpu_us, io_wait_us;
        uint64_t since_ns;
    } acted;
    const char *root = getenv("BERTH_SIM_PROC_ROOT");
    if (root && (acted.cores > 0 || acted.io_wait > 0)) {
        acted.cpu_us += acted.cores * (now_ns - acted.since_ns) / 1000;
        acted.io_wait_us += acted.io_wait * (now_ns - acted.since_ns) / 1000;
        char path[PATH_MAX], text[64];
        snprintf(path, sizeof path, "%s/%d/acted", root, getpid());
        snprintf(text, sizeof text, "%.0f %.0f", acted.cpu_us, acted.io_wait_us);
        replace(path, "", text);
    }
    acted.cores = cores;
    acted.io_wait = io_wait;
    acted.since_ns = now_ns;
}
