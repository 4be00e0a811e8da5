// The pod's budget: a file that the agent creates, and that every process of the pod maps.
//
// Each process writes only its own slot, so there is no shared lock that a killed process could leave behind. It holds
// a file lock on the byte with its slot's number, which the kernel drops when it dies, in any PID namespace.
// The agent's class BudgetFile has the same layout.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { BUDGET_SLOTS = 1024 };

#define BUDGET_MAGIC 0x3170614368747242ULL

// An amount has bytes in its low 48 bits and a number of contexts above them, so that one addition counts both.
#define ONE_CONTEXT (1ULL << 48)

typedef struct {
    unsigned char uuid[16];
    uint64_t grant_bytes;           // The size of the GPU that the pod sees.
    uint64_t limit_bytes;           // The grant and its tolerance.
    uint64_t total_bytes;           // The size of the real GPU.
    _Atomic uint64_t context_bytes; // What a context takes before it has loaded anything.
    _Atomic uint64_t changes;       // The agent trusts a measurement only if this did not move during it.
    _Atomic uint64_t refused_bytes; // The most that the pod would have held, had nothing been refused.
    _Atomic uint64_t slots_used;
    _Atomic uint64_t extra_bytes; // What the agent has measured beyond the charges, such as kernels that were loaded.
    uint64_t unused[6];
    _Atomic uint64_t held[BUDGET_SLOTS];
} GpuBudget;

typedef struct {
    uint64_t magic, gpu_count;
    _Atomic uint64_t frozen;  // The agent sets it while the pod's grant is not in force.
    _Atomic uint64_t waiting; // A process waits for that to end.
    _Atomic uint64_t managed; // A process has asked for managed memory, with which it cannot be frozen.
    uint64_t unused[3];
    GpuBudget gpus[];
} Budget;

// Returns NULL if the pod has no budget, in which case the library changes nothing.
Budget *budget_open(void);

// Returns NULL if the budget does not name this GPU.
GpuBudget *budget_of_uuid(const unsigned char uuid[16]);

// A process that starts in a frozen pod is not locked by the driver, so it waits here until the pod is thawed.
void budget_await_thaw(void);

// Charges the amount if it fits beside what the pod's processes hold, dead ones included. It makes no system call.
bool budget_take_quickly(GpuBudget *gpu, uint64_t amount);

// Forgets the dead processes and tries again. A refusal is recorded for the agent.
bool budget_take(GpuBudget *gpu, uint64_t amount);

// Records memory that the driver has already handed out or taken back.
void budget_add(GpuBudget *gpu, int64_t amount);

// Drops the agent's measurement, when part of it may have been freed or charged since. The agent measures again.
void budget_forget_extra(GpuBudget *gpu);

// Returns the bytes that the pod's living processes hold.
uint64_t budget_used(GpuBudget *gpu);

void budget_reset_in_child(void);
