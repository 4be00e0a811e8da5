// SPDX-License-Identifier: GPL-2.0
// The maps, and what is kept for each task, cgroup and CPU.
#pragma once

#include "kernel.h"

#define MS 1000000ULL
#define MAX_DEPTH 8
#define MAX_GROUPS 16384

// A task that wakes may preempt one of a lower rank. The first two add up.
enum { RANK_LAUNCHER = 1, RANK_BOOSTED = 2, RANK_KERNEL = 4 };

struct task_state {
    u64 vtime;     // CPU time received, divided by the weight. It compares with the clock of `clock_cpu` only.
    u64 weight;    // Its part of its cgroups' weights.
    u64 heft;      // The running mean of that weight, as of `hefted_at`.
    u64 load;      // What it has added to the load of `load_cpu`.
    u64 counted;   // What it has added to the load of its cgroup.
    u64 charged;   // Its CPU time at the last charge.
    u64 queued_at; // 0 unless it waits.
    u64 read_at;   // When the rest was read from its cgroups and the agent's maps.
    u64 hefted_at;
    u64 cgroup;
    u64 pod;
    u32 path[MAX_DEPTH]; // Slots of `groups`, from the root's child down.
    u32 depth;
    u32 clock_cpu;
    u32 load_cpu;
    u32 shares;     // From its nice value.
    u32 pod_slot;   // Where `pod_shares` stands in for the group's own.
    u32 pod_shares; // They differ under a per-process override.
    u32 phase;
    u32 rank;
    bool known;
    bool limited;
    bool steered;
    bool rescued;
};

struct group_state {
    u64 id;
    u64 shares;  // 1024 for a cpu.weight of 100, times the boost.
    u64 load;    // The shares of its tasks and child groups that compete for a CPU.
    u64 counted; // What it has added to its parent's load.
    u64 quota_us;
    u64 period_us;  // 0 without a limit.
    u64 paid_until; // The time by which the limit allows all that it has used.
    u64 left_vtime; // Where its last task to sleep stood, on the clock of `left_cpu`.
    u64 left_cpu;
} __attribute__((aligned(64)));

struct cpu_state {
    u64 clock; // The highest vtime at which a task got its turn here.
    u64 load;  // The hefts of the tasks that run or wait here.
    u64 rank;  // Of the task that runs.
    u64 next_rescue;
} __attribute__((aligned(64)));

struct alarm {
    struct bpf_timer timer;
};

MAP(pods, HASH, u64, struct berth_treatment, BERTH_MAX_PODS, 0);
MAP(processes, HASH, struct berth_process, struct berth_treatment, BERTH_MAX_PROCESSES, 0);
MAP(affinity, HASH, u64, struct berth_cpus, BERTH_MAX_PODS, 0);
MAP(counters, PERCPU_ARRAY, u32, struct berth_counters, 1, 0);
MAP(ending, ARRAY, u32, struct berth_ending, 1, 0);
struct {
    int (*type)[RINGBUF];
    int (*max_entries)[64 * 1024];
} events SECTION(".maps");

MAP(tasks, TASK_STORAGE, int, struct task_state, 0, BPF_F_NO_PREALLOC);
MAP(alarms, ARRAY, u32, struct alarm, BERTH_MAX_CPUS, 0);

// The kernel numbers the CPU controller's cgroups densely, so an array serves and nothing needs pruning.
struct group_state groups[MAX_GROUPS];
struct cpu_state cpus[BERTH_MAX_CPUS];
// A bit for each CPU whose queue may hold a task, so that a CPU going idle need not look into them all.
u64 backlog[BERTH_MASK_WORDS];
u32 cpu_count;

// The barrier keeps the compiler from dropping a mask that the verifier needs to see.
INLINE u64 within(u64 index, u64 power_of_two) {
    asm volatile("" : "+r"(index));
    return index & (power_of_two - 1);
}

INLINE struct group_state *group_at(u32 slot) { return &groups[within(slot, MAX_GROUPS)]; }

INLINE struct cpu_state *cpu_at(u32 cpu) { return &cpus[within(cpu, BERTH_MAX_CPUS)]; }

INLINE struct task_state *state_of(struct task_struct *p) { return bpf_task_storage_get(&tasks, p, NULL, 0); }

INLINE bool before(u64 one, u64 other) { return (s64)(one - other) < 0; }

INLINE struct berth_counters *own_counters(void) {
    u32 only = 0;
    return bpf_map_lookup_elem(&counters, &only);
}

INLINE void count(enum berth_counter counter) {
    struct berth_counters *own = own_counters();
    if (own) {
        own->counts[counter]++;
    }
}
