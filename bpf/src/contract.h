// SPDX-License-Identifier: GPL-2.0
// All that the scheduler and the agent share. The agent's side of it is Contract.java.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

#define BERTH_MAX_CPUS 1024
#define BERTH_MASK_WORDS (BERTH_MAX_CPUS / 64)
#define BERTH_MAX_PODS 1024
#define BERTH_MAX_PROCESSES 8192
#define BERTH_MAX_BOOST 100

enum berth_phase {
    BERTH_NO_POD,
    BERTH_IDLE,
    BERTH_DATA_LOADING,
    BERTH_GPU_COMPUTE,
    BERTH_NCCL_COLLECTIVE,
    BERTH_OPTIMIZER_STEP,
    BERTH_UNKNOWN,
    BERTH_PHASES,
};

// The value of the map `pods`, whose key is the ID of the pod's cgroup, and of the map `processes`.
struct berth_treatment {
    u32 phase;
    u32 boost;    // Multiplies the pod's cpu.weight, in the phases that have a boost.
    u32 launcher; // In `processes` only: its main thread launches kernels.
};

// The key of `processes`. It names the pod too, so that a reused PID inherits nothing outside it.
struct berth_process {
    u64 pod;
    u64 pid;
};

// The value of `affinity`, whose key is that of `pods`.
struct berth_cpus {
    u64 words[BERTH_MASK_WORDS];
};

enum berth_counter {
    BERTH_DECISIONS,
    BERTH_PREEMPTIONS,
    BERTH_STEERED,
    BERTH_STEALS,
    BERTH_THROTTLES,
    BERTH_RESCUES,
    BERTH_DROPPED_EVENTS,
    BERTH_COUNTERS,
};

// The one value of `counters`, which each CPU has a copy of.
struct berth_counters {
    u64 counts[BERTH_COUNTERS];
    u64 waits[BERTH_PHASES];
    u64 waited_ns[BERTH_PHASES];
};

// A record of the ring `events`: a task of a pod waited long for a CPU.
struct berth_event {
    u64 pod;
    u64 waited_ns;
};

// The one value of `ending`. Its kind is 0 for as long as the scheduler is attached.
struct berth_ending {
    u64 kind;
    char reason[128];
    char message[512];
};
