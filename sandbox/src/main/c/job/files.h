// The files that a job writes: its state, Berth's folder, and its entry in the node's /proc.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The stored step, or 0 if there is no file yet. Exits if the file is unreadable.
uint64_t load_step(const char *path);
bool store_step(const char *path, uint64_t step);

// Writes $BERTH_DIR/NAME, if the job has such a folder.
void report(const char *name, uint64_t step);

// Lays $BERTH_SIM_PROC_ROOT/PID, as the kernel would have before the process could touch a card.
void lay_proc_entry(void);

// From now on the job counts as using these cores and waiting for I/O for this share of the time. It does neither:
// the totals go to its entry in the node's /proc, from where the kubelet adds them to its cgroup's counters.
void act_on_host(double cores, double io_wait, uint64_t now_ns);
