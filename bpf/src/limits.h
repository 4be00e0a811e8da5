// SPDX-License-Identifier: GPL-2.0
// cpu.max, which the kernel enforces for its own scheduler only. CPU time is paid for in wall time, at the limit's
// rate, so there is no refill timer and no lock, and whatever is overdrawn between two ticks is paid back.
#pragma once

#include "weights.h"

GLOBAL int pay(struct task_state *t, u64 ran_ns, u64 now) {
    if (!t) {
        return 0;
    }
    for (u32 level = 0; level < MAX_DEPTH && level < t->depth; level++) {
        struct group_state *group = group_of(t, level);
        u64 period_us = group->period_us;
        if (period_us) {
            // No more than one period's quota can be saved up.
            u64 paid = FRESH(group->paid_until), earliest = now - ran_ns - period_us * 1000;
            if (before(paid, earliest)) {
                __sync_val_compare_and_swap(&group->paid_until, paid, earliest);
            }
            __sync_fetch_and_add(&group->paid_until, ran_ns * period_us / group->quota_us);
        }
    }
    return 0;
}

GLOBAL u64 longest_hold_ns(struct task_state *t, u64 now) {
    if (!t) {
        return 0;
    }
    u64 until = now;
    for (u32 level = 0; level < MAX_DEPTH && level < t->depth; level++) {
        struct group_state *group = group_of(t, level);
        if (group->period_us && before(until, group->paid_until)) {
            until = group->paid_until;
        }
    }
    return until - now;
}

// How long the limits above the task keep it from running; 0 if they don't.
INLINE u64 hold_ns(struct task_state *t, u64 now) { return t->limited ? longest_hold_ns(t, now) : 0; }

INLINE void charge(struct task_struct *p, struct task_state *t) {
    u64 ran_ns = p->se.sum_exec_runtime - t->charged;
    t->charged += ran_ns;
    if (t->counted) {
        // Not the weight from when it was queued: its waker, which has long gone back to sleep, had half of that.
        weigh(t);
    }
    t->vtime += vtime_of(t, ran_ns);
    if (t->limited) {
        pay(t, ran_ns, bpf_ktime_get_ns());
    }
}
