// SPDX-License-Identifier: GPL-2.0
// Berth's CPU scheduler: weighted fair queueing on each CPU, in which the work that a GPU waits for weighs more and
// may preempt when it wakes. Nothing has strict priority. docs/cpu-scheduling.md describes it.
#include "queues.h"
#include "settings.h"

#define LONG_WAIT_NS (5 * MS)

// The kernel passes a callback's arguments as an array.
#define CALLBACK(name) SECTION("struct_ops/" #name) s32 berth_##name(u64 *arguments)
#define SLEEPING_CALLBACK(name) SECTION("struct_ops.s/" #name) s32 berth_##name(u64 *arguments)

char licence[] SECTION("license") = "GPL";

INLINE void record_wait(struct task_state *t, u64 now) {
    struct berth_counters *own = own_counters();
    u64 phase = FRESH(t->phase);
    if (own && t->queued_at && phase < BERTH_PHASES) {
        struct berth_event event = {.pod = t->pod, .waited_ns = now - t->queued_at};
        own->waits[phase]++;
        own->waited_ns[phase] += event.waited_ns;
        if (t->pod && event.waited_ns > LONG_WAIT_NS &&
            bpf_ringbuf_output(&events, &event, sizeof(event), BPF_RB_NO_WAKEUP)) {
            own->counts[BERTH_DROPPED_EVENTS]++;
        }
    }
    t->queued_at = 0;
}

INLINE void begin_turn(struct task_state *t, u32 cpu, u64 now) {
    struct cpu_state *here = cpu_at(cpu);
    rebase(t, cpu);
    update_heft(t, now);
    load_onto(t, cpu);
    here->rank = t->rank;
    // A rescued task runs ahead of its time. Moving the clock up to it would forgive everybody's debt.
    if (!t->rescued && before(here->clock, t->vtime)) {
        here->clock = t->vtime;
    }
    count(BERTH_DECISIONS);
}

CALLBACK(select_cpu) {
    struct task_struct *p = (void *)arguments[0];
    s32 previous = arguments[1];
    u64 now = bpf_ktime_get_ns();
    struct task_state *t = fresh_state_of(p, now);
    if (!t || hold_ns(t, now)) {
        return previous;
    }
    struct choice choice = choose(p, t, previous, WAKING);
    if (choice.idle) {
        t->queued_at = now;
        insert(p, SCX_DSQ_LOCAL, slice_ns(t), 0);
    }
    return choice.cpu;
}

CALLBACK(enqueue) {
    struct task_struct *p = (void *)arguments[0];
    u64 flags = arguments[1], now = bpf_ktime_get_ns();
    struct task_state *t = fresh_state_of(p, now);
    if (!t) {
        GIVE_UP("a task has no state");
        return 0;
    }
    u32 current = scx_bpf_task_cpu(p), cpu = current;
    u64 hold = hold_ns(t, now);
    bool waking = flags & SCX_ENQ_WAKEUP;
    t->queued_at = now;
    unload(t);
    compete(t, hold ? 0 : t->shares);
    weigh(t);
    if (!is_allowed(p, current) || (!waking && !hold && p->nr_cpus_allowed > 1)) {
        bool last = flags & SCX_ENQ_LAST && is_allowed(p, current);
        cpu = choose(p, t, current, last ? LAST_ON_ITS_CPU : REQUEUED).cpu;
    }
    if (waking) {
        inherit_vtime(t);
    }
    rebase(t, cpu);

    struct cpu_state *there = cpu_at(cpu);
    if (hold) {
        count(BERTH_THROTTLES);
    } else {
        load_onto(t, cpu);
        // Only a task that has had less than its share goes ahead, so preempting never gains it CPU time.
        if (waking && cpu == current && t->rank > there->rank && !before(there->clock, t->vtime)) {
            if (there->load > t->load) {
                count(BERTH_PREEMPTIONS);
            }
            there->rank = t->rank;
            insert(p, SCX_DSQ_LOCAL, slice_ns(t), flags | SCX_ENQ_PREEMPT);
            return 0;
        }
    }
    insert_in_order(p, cpu, slice_ns(t), t->vtime, flags);
    note_backlog(cpu);
    // The kick for idle CPUs alone is judged now, before the task is in the queue: safe only under that CPU's lock.
    if (cpu != current || flags & SCX_ENQ_LAST) {
        scx_bpf_kick_cpu(cpu, 0);
    } else if (!waking) {
        scx_bpf_kick_cpu(cpu, SCX_KICK_IDLE);
    }
    return 0;
}

// The state of the task whose slice has ended, if it could go on here.
INLINE struct task_state *rival_of_the_queue(struct task_struct *p, u32 cpu, u64 now) {
    struct task_state *t = p && p->scx.flags & SCX_TASK_QUEUED ? fresh_state_of(p, now) : NULL;
    if (!t) {
        return NULL;
    }
    charge(p, t);
    struct berth_cpus *near = near_cpus(p, t);
    return hold_ns(t, now) || (near && !holds(near, cpu)) ? NULL : t;
}

CALLBACK(dispatch) {
    u32 cpu = arguments[0];
    struct task_struct *previous = (void *)arguments[1];
    struct search search = {.now = bpf_ktime_get_ns(), .shortest_hold_ns = ~0ULL};
    struct task_state *rival = rival_of_the_queue(previous, cpu, search.now);
    if (rival) {
        search.has_rival = true;
        search.rival_vtime = rival->vtime;
    }
    bool queued = scx_bpf_dsq_nr_queued(cpu) > 0;
    if (queued) {
        struct cpu_state *here = cpu_at(cpu);
        if (before(here->next_rescue, search.now)) {
            here->next_rescue = search.now + RESCUE_EVERY_NS;
            if (rescue(cpu, search.now)) {
                return 0;
            }
        }
        if (take(cpu, cpu, &search)) {
            return 0;
        }
    }
    if (rival && previous) {
        rival->rescued = false;
        compete(rival, rival->shares);
        begin_turn(rival, cpu, search.now);
        previous->scx.slice = slice_ns(rival);
    } else if (!steal(cpu, &search) && queued) {
        set_alarm(cpu, search.shortest_hold_ns);
    }
    return 0;
}

CALLBACK(running) {
    struct task_struct *p = (void *)arguments[0];
    u64 now = bpf_ktime_get_ns();
    struct task_state *t = fresh_state_of(p, now);
    if (t) {
        u32 cpu = scx_bpf_task_cpu(p);
        t->charged = p->se.sum_exec_runtime;
        record_wait(t, now);
        begin_turn(t, cpu, now);
        // A task over its limit is rescued only so that the kernel sees it run, unless it holds up RCU.
        if (t->rescued && hold_ns(t, now) && !is_in_rcu_section(p)) {
            scx_bpf_kick_cpu(cpu, SCX_KICK_PREEMPT);
        }
    }
    return 0;
}

CALLBACK(tick) {
    struct task_struct *p = (void *)arguments[0];
    struct task_state *t = state_of(p);
    if (t && t->limited) {
        charge(p, t);
        if (hold_ns(t, bpf_ktime_get_ns())) {
            p->scx.slice = 0;
        }
    }
    return 0;
}

CALLBACK(stopping) {
    struct task_struct *p = (void *)arguments[0];
    struct task_state *t = state_of(p);
    if (t) {
        charge(p, t);
        t->rescued = false;
    }
    cpu_at(scx_bpf_task_cpu(p))->rank = 0;
    return 0;
}

CALLBACK(quiescent) {
    struct task_state *t = state_of((void *)arguments[0]);
    if (t) {
        if (t->counted) {
            bequeath_vtime(t);
        }
        withdraw(t);
    }
    return 0;
}

SLEEPING_CALLBACK(init_task) {
    return bpf_task_storage_get(&tasks, (void *)arguments[0], NULL, BPF_LOCAL_STORAGE_GET_F_CREATE) ? 0 : -ENOMEM;
}

SLEEPING_CALLBACK(init) {
    cpu_count = scx_bpf_nr_cpu_ids();
    if (cpu_count > BERTH_MAX_CPUS) {
        GIVE_UP("the node can have more than 1024 CPUs");
        return -E2BIG;
    }
    ITERATOR(num, all, 0, cpu_count);
    for (int *next; (next = bpf_iter_num_next(&all));) {
        u32 cpu = *next;
        struct alarm *alarm = bpf_map_lookup_elem(&alarms, &cpu);
        if (!alarm || scx_bpf_create_dsq(cpu, -1) || bpf_timer_init(&alarm->timer, &alarms, CLOCK_MONOTONIC) ||
            bpf_timer_set_callback(&alarm->timer, ring_alarm)) {
            return -ENOMEM;
        }
    }
    return 0;
}

CALLBACK(exit) {
    struct scx_exit_info *info = (void *)arguments[0];
    u32 only = 0;
    struct berth_ending *last_words = bpf_map_lookup_elem(&ending, &only);
    if (last_words) {
        bpf_probe_read_kernel_str(last_words->reason, sizeof(last_words->reason), info->reason);
        bpf_probe_read_kernel_str(last_words->message, sizeof(last_words->message), info->msg);
        __sync_lock_test_and_set(&last_words->kind, info->kind);
    }
    return 0;
}

// As a link, it is detached when the agent's last descriptor closes, however the agent ends.
struct sched_ext_ops berth SECTION(".struct_ops.link") = {
    .select_cpu = (void *)berth_select_cpu,
    .enqueue = (void *)berth_enqueue,
    .dispatch = (void *)berth_dispatch,
    .tick = (void *)berth_tick,
    .running = (void *)berth_running,
    .stopping = (void *)berth_stopping,
    .quiescent = (void *)berth_quiescent,
    .init_task = (void *)berth_init_task,
    .init = (void *)berth_init,
    .exit = (void *)berth_exit,
    .flags = SCX_OPS_ENQ_LAST | SCX_OPS_ENQ_EXITING,
    .name = "berth",
};
