// SPDX-License-Identifier: GPL-2.0
// Reads what applies to a task: its cgroups' weights and limits, and what the agent says of its pod. They come
// straight from the kernel's structures, because sched_ext's callback for cpu.max is only in Linux 6.17 and later.
#pragma once

#include "weights.h"

#define REREAD_NS (20 * MS)
#define DEEPEST_CGROUP 32
#define NEWCOMER_DEBT_NS (2 * MS)

// Many CPUs read a group, so a value that hasn't changed is not written.
#define UPDATE(place, value)                                                                                           \
    do {                                                                                                               \
        if ((place) != (value)) {                                                                                      \
            (place) = (value);                                                                                         \
        }                                                                                                              \
    } while (0)

INLINE bool is_boosted(u32 phase) {
    return phase == BERTH_DATA_LOADING || phase == BERTH_NCCL_COLLECTIVE || phase == BERTH_OPTIMIZER_STEP;
}

INLINE u64 slice_ns(struct task_state *t) {
    switch (t->phase) {
    case BERTH_DATA_LOADING:
        return 5 * MS;
    case BERTH_NCCL_COLLECTIVE:
        return 10 * MS;
    case BERTH_OPTIMIZER_STEP:
        return 3 * MS;
    default:
        return 20 * MS;
    }
}

INLINE u64 boosted_shares(u64 shares, struct berth_treatment *treatment) {
    if (!is_boosted(treatment->phase) || treatment->boost < 1) {
        return shares;
    }
    shares *= treatment->boost < BERTH_MAX_BOOST ? treatment->boost : BERTH_MAX_BOOST;
    return shares < MAX_SHARES ? shares : MAX_SHARES;
}

struct cgroup_reading {
    u64 id;
    u64 shares;
    u64 quota_ns;
    u64 period_ns;
    u32 slot;
    u32 level;
    u32 pid;
    u32 thread;
};

INLINE u64 apply_pod(struct task_state *t, struct cgroup_reading *cgroup, struct berth_treatment *pod) {
    struct berth_process process = {.pod = cgroup->id, .pid = cgroup->pid};
    struct berth_treatment *own = bpf_map_lookup_elem(&processes, &process) ?: pod;
    t->pod = cgroup->id;
    t->pod_slot = cgroup->slot;
    t->pod_shares = boosted_shares(cgroup->shares, own);
    t->phase = own->phase;
    t->rank = (is_boosted(own->phase) ? RANK_BOOSTED : 0) +
              (own->launcher && cgroup->thread == cgroup->pid ? RANK_LAUNCHER : 0);
    t->steered = bpf_map_lookup_elem(&affinity, &process.pod) != NULL;
    return boosted_shares(cgroup->shares, pod);
}

GLOBAL int apply_cgroup(struct task_state *t, struct cgroup_reading *cgroup, u64 now) {
    if (!t || !cgroup) {
        return 0;
    }
    struct group_state *group = group_at(cgroup->slot);
    u64 id = cgroup->id, last_id = group->id;
    if (last_id != id && __sync_val_compare_and_swap(&group->id, last_id, id) == last_id) {
        group->paid_until = now;
    }
    t->path[within(cgroup->level, MAX_DEPTH)] = cgroup->slot;

    struct berth_treatment *pod = bpf_map_lookup_elem(&pods, &id);
    u64 shares = pod ? apply_pod(t, cgroup, pod) : cgroup->shares;
    bool limited = cgroup->quota_ns != RUNTIME_INF;
    u64 quota_us = cgroup->quota_ns / 1000, period_us = limited ? cgroup->period_ns / 1000 : 0;
    if (group->quota_us != quota_us || group->period_us != period_us) {
        // A debt run up under a tight limit must not outlast that limit.
        group->paid_until = now;
        group->quota_us = quota_us;
        group->period_us = period_us;
    }
    UPDATE(group->shares, shares);
    t->limited |= limited;
    return 0;
}

static GLOBAL void read_settings(struct task_struct *p, struct task_state *t, u64 cgroup_id, u64 now) {
    if (t->cgroup != cgroup_id) {
        compete(t, 0);
    }
    t->cgroup = cgroup_id;
    t->read_at = now;
    t->shares = p->scx.weight * DEFAULT_SHARES / 100;
    t->rank = p->flags & PF_KTHREAD ? RANK_KERNEL : 0;
    t->pod = t->pod_slot = t->phase = t->limited = t->steered = 0;

    // An autogroup has no cgroup; the load through its null pointer gives 0, which makes it the root.
    struct task_group *tg = p->sched_task_group;
    u32 depth = tg->css.cgroup->level;
    if (depth > DEEPEST_CGROUP) {
        GIVE_UP("cgroups are nested more than 32 deep");
        return;
    }
    ITERATOR(num, steps, 0, depth);
    for (int *step; (step = bpf_iter_num_next(&steps)); tg = tg->parent) {
        struct cgroup_reading cgroup = {
            .id = tg->css.cgroup->kn->id,
            .shares = tg->shares >> 10,
            .quota_ns = tg->cfs_bandwidth.quota,
            .period_ns = tg->cfs_bandwidth.period,
            .slot = tg->css.id,
            .level = depth - 1 - *step,
            .pid = p->tgid,
            .thread = p->pid,
        };
        if (cgroup.slot >= MAX_GROUPS) {
            GIVE_UP("more than 16383 cgroups have the CPU controller");
        } else if (cgroup.level < MAX_DEPTH) {
            apply_cgroup(t, &cgroup, now);
        }
    }
    t->depth = depth < MAX_DEPTH ? depth : MAX_DEPTH;
    weigh(t);
    if (!t->known) {
        // Or a stream of new tasks could keep everybody else waiting.
        t->known = true;
        t->heft = t->weight;
        t->vtime = cpu_at(t->clock_cpu)->clock + vtime_of(t, NEWCOMER_DEBT_NS);
    }
}

// The task's state, with settings that are at most REREAD_NS old.
INLINE struct task_state *fresh_state_of(struct task_struct *p, u64 now) {
    struct task_state *t = state_of(p);
    if (t) {
        u64 cgroup_id = p->sched_task_group->css.cgroup->kn->id;
        if (t->cgroup != cgroup_id || now - t->read_at > REREAD_NS) {
            read_settings(p, t, cgroup_id, now);
        }
    }
    return t;
}
