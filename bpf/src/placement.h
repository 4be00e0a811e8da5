// SPDX-License-Identifier: GPL-2.0
// Chooses a task's CPU. Each CPU has a queue of its own, so no lock is shared by all.
#pragma once

#include "weights.h"

// How many CPUs are compared when none is idle. Looking at all would make a wake-up cost more with every CPU.
#define SAMPLED_CPUS 4
#define SAMPLED_NEAR_CPUS 64
#define NO_CPU (-1)
#define HEFT_EVERY_MS 16
#define HEFT_SPAN_MS 128

// A weight holds for a moment only: it is a fraction of itself while a boosted sibling is awake, as one always is when
// it preempts the task. By weights, a loader would find whichever CPU it last ran on the lightest. So CPUs are compared
// by a mean of the weights that their tasks had when their turns began.
INLINE void update_heft(struct task_state *t, u64 now) {
    u64 ms = (now - t->hefted_at) / MS;
    if (ms >= HEFT_EVERY_MS) {
        ms = ms < HEFT_SPAN_MS / 2 ? ms : HEFT_SPAN_MS / 2;
        t->heft = (t->heft * (HEFT_SPAN_MS - ms) + weight_now(t) * ms) / HEFT_SPAN_MS;
        t->hefted_at = now;
    }
}

INLINE void unload(struct task_state *t) {
    u64 load = __sync_lock_test_and_set(&t->load, 0);
    if (load) {
        __sync_fetch_and_add(&cpu_at(t->load_cpu)->load, -load);
    }
}

INLINE void load_onto(struct task_state *t, u32 cpu) {
    if (t->load != t->heft || t->load_cpu != cpu) {
        unload(t);
        t->load_cpu = cpu;
        t->load = t->heft;
        __sync_fetch_and_add(&cpu_at(cpu)->load, t->heft);
    }
}

INLINE bool holds(struct berth_cpus *set, u32 cpu) {
    return set->words[within(cpu / 64, BERTH_MASK_WORDS)] >> cpu % 64 & 1;
}

INLINE bool is_allowed(struct task_struct *p, u32 cpu) { return bpf_cpumask_test_cpu(cpu, p->cpus_ptr); }

// The CPUs next to the task's GPU, if the agent has named them.
INLINE struct berth_cpus *near_cpus(struct task_struct *p, struct task_state *t) {
    return t->steered && p->nr_cpus_allowed > 1 ? bpf_map_lookup_elem(&affinity, &t->pod) : NULL;
}

struct choice {
    s32 cpu;
    u32 looked_at;
    u64 load;
    bool idle; // And claimed: it must be given a task or kicked.
};

// A move loses the caches, so the CPU that the task is on wins unless another is clearly lighter.
INLINE void compare(struct choice *best, u32 cpu, u32 current) {
    u64 load = cpu_at(cpu)->load;
    load += cpu == current ? 0 : load / 8 + 1;
    if (best->cpu == NO_CPU || load < best->load) {
        best->cpu = cpu;
        best->load = load;
    }
}

static GLOBAL void choose_near(struct task_struct *p, struct berth_cpus *near, u32 current, struct choice *best) {
    u32 start = holds(near, current) ? current : bpf_get_prandom_u32() % cpu_count;
    ITERATOR(num, offsets, 0, cpu_count);
    for (int *offset; (offset = bpf_iter_num_next(&offsets));) {
        u32 cpu = (start + *offset) % cpu_count;
        if (!holds(near, cpu) || !is_allowed(p, cpu)) {
            continue;
        }
        if (!cpu_at(cpu)->load && scx_bpf_test_and_clear_cpu_idle(cpu)) {
            best->cpu = cpu;
            best->idle = true;
            return;
        }
        compare(best, cpu, current);
        // An atomic, so that the verifier doesn't follow the loop once for each count.
        if (__sync_fetch_and_add(&best->looked_at, 1) >= SAMPLED_NEAR_CPUS) {
            return;
        }
    }
}

static GLOBAL void choose_lightest(struct task_struct *p, u32 current, struct choice *best) {
    u32 start = bpf_get_prandom_u32() % cpu_count;
    if (is_allowed(p, current)) {
        compare(best, current, current);
    }
    ITERATOR(num, offsets, 0, cpu_count);
    for (int *offset; (offset = bpf_iter_num_next(&offsets));) {
        u32 cpu = (start + *offset) % cpu_count;
        if (is_allowed(p, cpu)) {
            compare(best, cpu, current);
            if (__sync_fetch_and_add(&best->looked_at, 1) >= SAMPLED_CPUS) {
                return;
            }
        }
    }
}

enum occasion { WAKING, REQUEUED, LAST_ON_ITS_CPU };

// In order: a CPU near the GPU that can be had at once, any idle CPU, the lightest near one, the lightest of a sample.
INLINE struct choice choose(struct task_struct *p, struct task_state *t, u32 current, enum occasion occasion) {
    struct choice best = {.cpu = NO_CPU};
    struct berth_cpus *near = near_cpus(p, t);
    if (near) {
        choose_near(p, near, current, &best);
        if (best.cpu != NO_CPU && (best.idle || cpu_at(best.cpu)->rank < (t->rank & RANK_BOOSTED))) {
            count(BERTH_STEERED);
            return best;
        }
    }
    if (occasion == LAST_ON_ITS_CPU) {
        return (struct choice){.cpu = current};
    }
    // Without the wake flags the kernel's helper never offers the waker's CPU, where the task would jump the queue.
    bool idle = false;
    s32 cpu = occasion == WAKING ? scx_bpf_select_cpu_dfl(p, current, 0, &idle) : scx_bpf_pick_idle_cpu(p->cpus_ptr, 0);
    if (occasion == WAKING ? idle : cpu >= 0) {
        return (struct choice){.cpu = cpu, .idle = true};
    }
    if (best.cpu == NO_CPU) {
        choose_lightest(p, current, &best);
    }
    return best.cpu == NO_CPU ? (struct choice){.cpu = current} : best;
}
