// SPDX-License-Identifier: GPL-2.0
// The few parts of the kernel that are used. libbpf finds each field by name in the running kernel's own types.
#pragma once

#include "contract.h"

typedef int s32;
typedef long long s64;
typedef _Bool bool;
#define true 1
#define false 0
#define NULL ((void *)0)

#define SECTION(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))
// The verifier checks a global function once, instead of at each call. It insists that pointers are tested.
#define GLOBAL __attribute__((noinline))
#define KFUNC extern __attribute__((section(".ksyms")))
#define OPTIONAL_KFUNC KFUNC __attribute__((weak))
#define FIELD_EXISTS(field) __builtin_preserve_field_info(field, 2)
#define FRESH(place) (*(volatile typeof(place) *)&(place))

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct cpumask {
    unsigned long bits[1];
};
struct kernfs_node {
    u64 id;
};
struct cgroup {
    int level;
    struct kernfs_node *kn;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    int id;
};
struct cfs_bandwidth {
    s64 period;
    u64 quota;
};
struct task_group {
    struct cgroup_subsys_state css;
    unsigned long shares;
    struct task_group *parent;
    struct cfs_bandwidth cfs_bandwidth;
};
struct sched_entity {
    u64 sum_exec_runtime;
};
struct sched_ext_entity {
    u32 flags;
    u32 weight;
    u64 slice;
};
struct task_struct {
    unsigned int flags;
    int pid;
    int tgid;
    int nr_cpus_allowed;
    int rcu_read_lock_nesting; // Only in a kernel that can be preempted.
    unsigned short migration_disabled;
    const struct cpumask *cpus_ptr;
    struct task_group *sched_task_group;
    struct sched_entity se;
    struct sched_ext_entity scx;
};
struct scx_exit_info {
    enum scx_exit_kind { SCX_EXIT_NONE } kind;
    const char *reason;
    char *msg;
};
#pragma clang attribute pop

struct bpf_timer {
    u64 opaque[2];
};
struct bpf_iter_scx_dsq {
    u64 opaque[6];
};
struct bpf_iter_num {
    u64 opaque[1];
};

struct sched_ext_ops {
    void (*select_cpu)(void), (*enqueue)(void), (*dispatch)(void), (*tick)(void);
    void (*running)(void), (*stopping)(void), (*quiescent)(void);
    void (*init_task)(void), (*init)(void), (*exit)(void);
    u64 flags;
    char name[128];
};

#define ENOMEM 12
#define E2BIG 7
#define CLOCK_MONOTONIC 1
#define PF_KTHREAD 0x00200000
#define RUNTIME_INF (~0ULL)
#define BPF_F_NO_PREALLOC 1
#define BPF_LOCAL_STORAGE_GET_F_CREATE 1
#define BPF_RB_NO_WAKEUP 1
#define SCX_OPS_ENQ_LAST (1ULL << 1)
#define SCX_OPS_ENQ_EXITING (1ULL << 2)
#define SCX_TASK_QUEUED 1
#define SCX_DSQ_LOCAL (1ULL << 63 | 2)
#define SCX_ENQ_WAKEUP 1ULL
#define SCX_ENQ_PREEMPT (1ULL << 32)
#define SCX_ENQ_LAST (1ULL << 41)
#define SCX_KICK_IDLE 1
#define SCX_KICK_PREEMPT 2

enum { HASH = 1, ARRAY = 2, PERCPU_ARRAY = 6, RINGBUF = 27, TASK_STORAGE = 29 };

// libbpf reads a map's numbers from the lengths of arrays.
#define MAP(name, kind, key_type, value_type, entries, flags)                                                          \
    struct {                                                                                                           \
        int (*type)[kind];                                                                                             \
        int (*max_entries)[entries];                                                                                   \
        int (*map_flags)[flags];                                                                                       \
        key_type *key;                                                                                                 \
        value_type *value;                                                                                             \
    } name SECTION(".maps")

static void *(*const bpf_map_lookup_elem)(void *map, const void *key) = (void *)1;
static u64 (*const bpf_ktime_get_ns)(void) = (void *)5;
static u32 (*const bpf_get_prandom_u32)(void) = (void *)7;
static long (*const bpf_probe_read_kernel_str)(void *to, u32 size, const void *from) = (void *)115;
static long (*const bpf_ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static void *(*const bpf_task_storage_get)(void *map, struct task_struct *p, void *value, u64 flags) = (void *)156;
static long (*const bpf_timer_init)(struct bpf_timer *timer, void *map, u64 clock) = (void *)169;
static long (*const bpf_timer_set_callback)(struct bpf_timer *timer, void *callback) = (void *)170;
static long (*const bpf_timer_start)(struct bpf_timer *timer, u64 ns, u64 flags) = (void *)171;

KFUNC bool bpf_cpumask_test_cpu(u32 cpu, const struct cpumask *mask);
KFUNC int bpf_iter_num_new(struct bpf_iter_num *it, int start, int end);
KFUNC int *bpf_iter_num_next(struct bpf_iter_num *it);
KFUNC void bpf_iter_num_destroy(struct bpf_iter_num *it);
KFUNC int bpf_iter_scx_dsq_new(struct bpf_iter_scx_dsq *it, u64 queue, u64 flags);
KFUNC struct task_struct *bpf_iter_scx_dsq_next(struct bpf_iter_scx_dsq *it);
KFUNC void bpf_iter_scx_dsq_destroy(struct bpf_iter_scx_dsq *it);
KFUNC s32 scx_bpf_create_dsq(u64 queue, s32 node);
KFUNC s32 scx_bpf_dsq_nr_queued(u64 queue);
KFUNC void scx_bpf_error_bstr(char *format, u64 *data, u32 size);
KFUNC void scx_bpf_kick_cpu(s32 cpu, u64 flags);
KFUNC u32 scx_bpf_nr_cpu_ids(void);
KFUNC s32 scx_bpf_pick_idle_cpu(const struct cpumask *allowed, u64 flags);
KFUNC s32 scx_bpf_select_cpu_dfl(struct task_struct *p, s32 previous, u64 wake_flags, bool *idle);
KFUNC s32 scx_bpf_task_cpu(const struct task_struct *p);
KFUNC bool scx_bpf_test_and_clear_cpu_idle(s32 cpu);

// Linux 6.13 renamed these. The verifier drops the branch of the name that the running kernel lacks.
OPTIONAL_KFUNC void scx_bpf_dsq_insert(struct task_struct *p, u64 queue, u64 slice, u64 flags);
OPTIONAL_KFUNC void scx_bpf_dispatch(struct task_struct *p, u64 queue, u64 slice, u64 flags);
OPTIONAL_KFUNC void scx_bpf_dsq_insert_vtime(struct task_struct *p, u64 queue, u64 slice, u64 vtime, u64 flags);
OPTIONAL_KFUNC void scx_bpf_dispatch_vtime(struct task_struct *p, u64 queue, u64 slice, u64 vtime, u64 flags);
OPTIONAL_KFUNC bool scx_bpf_dsq_move(struct bpf_iter_scx_dsq *it, struct task_struct *p, u64 queue, u64 flags);
OPTIONAL_KFUNC bool scx_bpf_dispatch_from_dsq(struct bpf_iter_scx_dsq *it, struct task_struct *p, u64 queue, u64 flags);
OPTIONAL_KFUNC void scx_bpf_dsq_move_set_slice(struct bpf_iter_scx_dsq *it, u64 slice);
OPTIONAL_KFUNC void scx_bpf_dispatch_from_dsq_set_slice(struct bpf_iter_scx_dsq *it, u64 slice);

#define RENAMED(name, old_name, ...) (name ? name(__VA_ARGS__) : old_name(__VA_ARGS__))
#define insert(...) RENAMED(scx_bpf_dsq_insert, scx_bpf_dispatch, __VA_ARGS__)
#define insert_in_order(...) RENAMED(scx_bpf_dsq_insert_vtime, scx_bpf_dispatch_vtime, __VA_ARGS__)
#define move(...) RENAMED(scx_bpf_dsq_move, scx_bpf_dispatch_from_dsq, __VA_ARGS__)
#define set_slice_of_move(...) RENAMED(scx_bpf_dsq_move_set_slice, scx_bpf_dispatch_from_dsq_set_slice, __VA_ARGS__)

// Declares an iterator that is destroyed on every way out of its scope.
#define ITERATOR(kind, name, ...)                                                                                      \
    struct bpf_iter_##kind name __attribute__((cleanup(bpf_iter_##kind##_destroy)));                                   \
    bpf_iter_##kind##_new(&name, __VA_ARGS__)

// Has the kernel throw the scheduler out, with this as its message.
#define GIVE_UP(text)                                                                                                  \
    do {                                                                                                               \
        static char message[] = text;                                                                                  \
        u64 no_arguments = 0;                                                                                          \
        scx_bpf_error_bstr(message, &no_arguments, sizeof(no_arguments));                                              \
    } while (0)
