// SPDX-License-Identifier: GPL-2.0
// cpu.weight. Each cgroup's weight is split among those of its members that compete, down to one weight a task.
#pragma once

#include "state.h"

#define DEFAULT_SHARES 1024ULL
#define MAX_SHARES (100 * DEFAULT_SHARES)
#define WEIGHT_BITS 10

INLINE struct group_state *group_of(struct task_state *t, u32 level) {
    return group_at(t->path[within(level, MAX_DEPTH)]);
}

// Has a group count in its parent exactly while something in it competes. The exchange keeps the parent's sum right
// under any race, and the second round catches a load that changed during the first.
GLOBAL int recount(u32 slot, u32 parent_slot) {
    struct group_state *group = group_at(slot);
    for (int round = 0; round < 2; round++) {
        u64 due = (s64)FRESH(group->load) > 0 ? group->shares : 0;
        if (FRESH(group->counted) == due) {
            break;
        }
        __sync_fetch_and_add(&group_at(parent_slot)->load, due - __sync_lock_test_and_set(&group->counted, due));
    }
    return 0;
}

// Sets the shares with which a task competes; 0 withdraws it. A task that finds an idle CPU never comes here, so on a
// node with CPUs to spare nothing shared is written. The root's load would divide all weights alike, and isn't kept.
GLOBAL int compete(struct task_state *t, u64 shares) {
    if (!t || !t->depth) {
        return 0;
    }
    u64 change = shares - __sync_lock_test_and_set(&t->counted, shares);
    if (change) {
        __sync_fetch_and_add(&group_of(t, t->depth - 1)->load, change);
    }
    for (u32 level = MAX_DEPTH - 1; level > 0; level--) {
        if (level < t->depth) {
            recount(t->path[level], t->path[level - 1]);
        }
    }
    return 0;
}

INLINE u64 shares_of(struct task_state *t, u32 level) {
    u32 slot = t->path[within(level, MAX_DEPTH)];
    return slot == t->pod_slot ? t->pod_shares : group_at(slot)->shares;
}

INLINE u64 part(u64 weight, u64 own, u64 load, u64 counted) {
    s64 others = load - counted;
    return others > 0 ? weight * own / (own + others) : weight;
}

GLOBAL u64 weight_now(struct task_state *t) {
    if (!t) {
        return 1;
    }
    u64 weight = (t->depth ? shares_of(t, 0) : t->shares) << WEIGHT_BITS;
    for (u32 level = 1; level < MAX_DEPTH && level < t->depth; level++) {
        weight = part(weight, shares_of(t, level), group_of(t, level - 1)->load, group_of(t, level)->counted);
    }
    if (t->depth) {
        weight = part(weight, t->shares, group_of(t, t->depth - 1)->load, t->counted);
    }
    return weight ? weight : 1;
}

INLINE void weigh(struct task_state *t) { t->weight = weight_now(t); }

INLINE u64 vtime_of(struct task_state *t, u64 ns) { return ns * (DEFAULT_SHARES << WEIGHT_BITS) / t->weight; }

// A task of some rank may save up this much CPU time while it sleeps, which is what lets it preempt.
#define CREDIT_NS (50 * MS)
#define DEBT_NS (100 * MS)

// Carries the task's lead or lag over to this CPU's clock, and bounds it.
GLOBAL int rebase(struct task_state *t, u32 cpu) {
    if (!t) {
        return 0;
    }
    s64 lead = t->vtime - cpu_at(t->clock_cpu)->clock;
    if (lead > 0) {
        s64 most = vtime_of(t, DEBT_NS);
        lead = lead < most ? lead : most;
    } else {
        s64 least = t->rank ? -vtime_of(t, CREDIT_NS) : 0;
        lead = lead > least ? lead : least;
    }
    t->vtime = cpu_at(cpu)->clock + lead;
    t->clock_cpu = cpu;
    return 0;
}

// Threads that take turns are never runnable together, so each would get its cgroup's whole weight. Instead, one that
// wakes starts where the last one to sleep stopped.
INLINE void bequeath_vtime(struct task_state *t) {
    if (t->depth) {
        struct group_state *group = group_of(t, t->depth - 1);
        group->left_vtime = t->vtime;
        group->left_cpu = t->clock_cpu;
    }
}

INLINE void inherit_vtime(struct task_state *t) {
    if (t->depth && !(t->rank & RANK_LAUNCHER)) {
        struct group_state *group = group_of(t, t->depth - 1);
        u64 left = group->left_vtime - cpu_at(group->left_cpu)->clock + cpu_at(t->clock_cpu)->clock;
        if (before(t->vtime, left)) {
            t->vtime = left;
        }
    }
}
