// SPDX-License-Identifier: GPL-2.0
// The CPUs' queues, each in the order of vtime and with its CPU's number as its ID. A task that cpu.max holds back
// stays in its queue and is passed over.
#pragma once

#include "limits.h"
#include "placement.h"

// The kernel throws out a scheduler that leaves a task waiting for 30 s, whatever the task's weight or limit.
#define OVERDUE_NS (2000 * MS)
#define HELD_OVERDUE_NS (10000 * MS)
#define READER_OVERDUE_NS (250 * MS)
#define RESCUE_EVERY_NS (25 * MS)
#define RESCUE_SLICE_NS (1 * MS)
#define LONGEST_ALARM_NS (25 * MS)
#define ROBBED_CPUS 16

INLINE u64 *backlog_word(u32 cpu) { return &backlog[within(cpu / 64, BERTH_MASK_WORDS)]; }

INLINE void note_backlog(u32 cpu) {
    if (!(FRESH(*backlog_word(cpu)) >> cpu % 64 & 1)) {
        __sync_fetch_and_or(backlog_word(cpu), 1ULL << cpu % 64);
    }
}

// A bit lost to a race with an enqueue costs a chance to steal, never the task its turn.
INLINE void clear_backlog(u32 cpu) { __sync_fetch_and_and(backlog_word(cpu), ~(1ULL << cpu % 64)); }

static int ring_alarm(void *map, u32 *cpu, struct alarm *alarm) {
    scx_bpf_kick_cpu(*cpu, SCX_KICK_IDLE);
    return 0;
}

// Has an idle CPU look at its queue again.
INLINE void set_alarm(u32 cpu, u64 in_ns) {
    struct alarm *alarm = bpf_map_lookup_elem(&alarms, &cpu);
    if (alarm) {
        bpf_timer_start(&alarm->timer, in_ns < LONGEST_ALARM_NS ? in_ns : LONGEST_ALARM_NS, 0);
    }
}

// A task that is held back leaves its weight to its siblings.
INLINE void withdraw(struct task_state *t) {
    unload(t);
    if (t->counted) {
        compete(t, 0);
    }
}

INLINE bool can_run_on(struct task_struct *p, u32 cpu) {
    return (u32)scx_bpf_task_cpu(p) == cpu || (!p->migration_disabled && is_allowed(p, cpu));
}

// A task that was preempted there holds up every RCU grace period, for which the kernel throws a scheduler out too.
INLINE bool is_in_rcu_section(struct task_struct *p) {
    return FIELD_EXISTS(p->rcu_read_lock_nesting) && p->rcu_read_lock_nesting > 0;
}

INLINE u64 patience_ns(struct task_struct *p, struct task_state *t, u64 now) {
    if (is_in_rcu_section(p)) {
        return READER_OVERDUE_NS;
    }
    return hold_ns(t, now) ? HELD_OVERDUE_NS : OVERDUE_NS;
}

// Gives one task that has waited too long a short turn.
static GLOBAL bool rescue(u32 cpu, u64 now) {
    ITERATOR(scx_dsq, queue, cpu, 0);
    for (struct task_struct *p; (p = bpf_iter_scx_dsq_next(&queue));) {
        struct task_state *t = state_of(p);
        if (!t || !t->queued_at || !can_run_on(p, cpu) || before(now, t->queued_at + patience_ns(p, t, now))) {
            continue;
        }
        t->rescued = true;
        set_slice_of_move(&queue, RESCUE_SLICE_NS);
        if (move(&queue, p, SCX_DSQ_LOCAL, 0)) {
            count(BERTH_RESCUES);
            return true;
        }
    }
    return false;
}

struct search {
    u64 now;
    u64 rival_vtime; // Of the task that would go on running otherwise.
    u64 shortest_hold_ns;
    bool has_rival;
};

// Moves the first task of a queue that may run to this CPU.
static GLOBAL bool take(u32 from, u32 cpu, struct search *search) {
    // In memory, or clang returns it through a register that one path leaves unset, which the verifier refuses.
    volatile bool taken = false;
    ITERATOR(scx_dsq, queue, from, 0);
    for (struct task_struct *p; (p = bpf_iter_scx_dsq_next(&queue));) {
        struct task_state *t = state_of(p);
        if (!t) {
            continue;
        }
        u64 hold = hold_ns(t, search->now);
        if (hold) {
            if (from == cpu) {
                withdraw(t);
                search->shortest_hold_ns = hold < search->shortest_hold_ns ? hold : search->shortest_hold_ns;
            }
        } else if (search->has_rival && before(search->rival_vtime, t->vtime)) {
            break;
        } else if (can_run_on(p, cpu) && move(&queue, p, SCX_DSQ_LOCAL, 0)) {
            taken = true;
            break;
        }
    }
    return taken;
}

// The next CPU with a backlog among `left` CPUs from `start` on, as an offset; `left` if there is none.
GLOBAL u32 find_backlog(u32 start, u32 left) {
    u32 offset = 0;
    for (int words = 0; words <= BERTH_MASK_WORDS && offset < left; words++) {
        u32 cpu = (start + offset) % cpu_count;
        u64 bits = FRESH(*backlog_word(cpu)) >> cpu % 64;
        if (bits) {
            // Counts the zeros below the lowest bit without a branch.
            return offset + __builtin_popcountll((bits & -bits) - 1);
        }
        u32 to_word_end = 64 - cpu % 64, to_last_cpu = cpu_count - cpu;
        offset += to_word_end < to_last_cpu ? to_word_end : to_last_cpu;
    }
    return left;
}

// Starts with the next CPUs by number, which mostly share this one's caches.
INLINE bool steal(u32 cpu, struct search *search) {
    u32 passed = 1;
    for (int tries = 0; tries < ROBBED_CPUS; tries++) {
        passed += find_backlog(cpu + passed, cpu_count - passed);
        if (passed >= cpu_count) {
            break;
        }
        u32 victim = (cpu + passed++) % cpu_count;
        if (scx_bpf_dsq_nr_queued(victim) <= 0) {
            clear_backlog(victim);
        } else if (take(victim, cpu, search)) {
            count(BERTH_STEALS);
            return true;
        }
    }
    return false;
}
