// A driver knows each process by its PID on the host, which a process in a container doesn't know.
#pragma once

#include <stdint.h>

// Where the host's /proc is mounted: BERTH_SIM_HOST_PROC, or /proc.
const char *host_proc(void);

// The calling process's PID there.
uint32_t host_pid(void);
