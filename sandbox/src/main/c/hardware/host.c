#include "hardware/host.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *host_proc(void) {
    const char *path = getenv("BERTH_SIM_HOST_PROC");
    return path ? path : "/proc";
}

// The kernel answers "self" in the PID namespace of the mount, not in the reader's.
uint32_t host_pid(void) {
    char path[PATH_MAX], pid[16] = {0};
    snprintf(path, sizeof path, "%s/self", host_proc());
    if (readlink(path, pid, sizeof pid - 1) < 0) {
        err(1, "cannot read %s", path);
    }
    return strtoul(pid, NULL, 10);
}
