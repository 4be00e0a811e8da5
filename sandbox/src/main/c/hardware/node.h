// One node's hardware, as a file that every process on the node maps.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CARDS = 16, MAX_CONTEXTS = 512, MAX_RULES = 32, MAX_LIMITS = 64, MAX_XIDS = 64, POWER_TICKS = 10 };

enum { MAX_LOCKED = 64 };

#define MIB (1024ULL * 1024)
#define MS 1000000ULL
#define SECOND (1000 * MS)
#define EVERY_CARD UINT32_MAX

typedef struct {
    char key[16], name[64];
    uint32_t pci_id, total_mib, reserved_mib;
    uint32_t idle_w, min_w, default_w, max_w;
    uint32_t min_mhz, max_mhz, memory_mhz;
    bool has_mig, has_nvlink;
} Model;

typedef enum { IDLE, DATA_LOADING, GPU_COMPUTE, NCCL_COLLECTIVE, OPTIMIZER_STEP, PHASE_COUNT } Phase;
typedef enum { COMPUTE, GRAPHICS, MPS } ContextKind;

// These two have NVML's values.
typedef enum { NO_ACTION, GPU_RESET, NODE_REBOOT, DRAIN_P2P, DRAIN_AND_RESET } RecoveryAction;
typedef enum { DEFAULT_MODE = 0, PROHIBITED = 2, EXCLUSIVE_PROCESS = 3 } ComputeMode;

// A process on a card.
typedef struct {
    uint32_t pid;
    uint64_t start_ticks, mib;
    ContextKind kind;
    uint32_t limit; // One more than the index of its cgroup's limit, or zero.
    bool managed;   // It has allocated managed memory, so it cannot be checkpointed.
    Phase phase;
    uint64_t phase_until_ns; // A lease, so that a killed job stops drawing power though nobody has looked yet.
} Context;

typedef struct {
    uint64_t now_ns;
    double energy_j, instant_w, link_bytes;
    double tick_busy, tick_j; // Sums over the ticks in progress.
    double recent_w[POWER_TICKS];
    uint32_t utilization_percent, clock_mhz;
} Sensors;

// What nvmlDeviceSetMemoryLimits has set for a cgroup folder.
typedef struct {
    char folder[512];
    uint64_t hard_bytes;
} Limit;

typedef struct {
    char uuid[48];
    uint32_t bus, context_count;
    uint32_t nvlink_group, pcie_switch; // Cards with the same number are connected, unless it is zero.
    uint64_t peak_mib, failed_allocations, ecc_errors;
    uint64_t setter_calls, clock_changes;
    uint32_t clock_floor_mhz, clock_ceiling_mhz, power_limit_mw;
    uint32_t last_xid;
    RecoveryAction xid_action; // Only a reset clears it.
    ComputeMode compute_mode;
    bool persistent, lost, mig, leaking, ecc_uncontained;
    Sensors sensors;
    Context contexts[MAX_CONTEXTS];
    Limit limits[MAX_LIMITS];
} Card;

// A process that cuCheckpointProcessLock has locked.
typedef struct {
    uint32_t pid;
    uint64_t start_ticks;
    bool checkpointed;
    Context saved[MAX_CARDS]; // Its contexts while it is checkpointed. The PID is zero where it had none.
} LockedProcess;

// An injected answer to a call, or a hang.
typedef struct {
    char call[64];
    uint32_t card, code;
    bool hangs;
} Rule;

typedef struct {
    uint32_t card, xid;
} Xid;

typedef struct {
    uint64_t magic;
    char name[256], driver_version[32];
    bool no_driver;
    uint32_t context_mib; // What a CUDA context takes by itself.
    uint32_t driver_loads, card_count, rule_count, group_count;
    uint64_t xid_count;
    Xid xids[MAX_XIDS]; // A ring.
    Rule rules[MAX_RULES];
    bool corrupts_restores;
    uint32_t corrupt_restores, locked_count;
    uint32_t unlocks; // The futex on which the locked processes wait.
    LockedProcess locked[MAX_LOCKED];
    Model model;
    Card cards[MAX_CARDS];
} Node;

typedef struct {
    int fd;
    Node *node;
} NodeFile;

// These two set errno when they fail.
bool node_create(const char *path, const char *name, const Model *model, uint32_t cards);
bool node_open(NodeFile *file, const char *path);
void node_close(NodeFile *file);

// Excludes other processes, not other threads, and brings the sensors up to date.
Node *node_lock(NodeFile *file);
void node_unlock(NodeFile *file);

// Puts back what a freshly loaded driver would show.
void card_reset(Card *card, const Model *model);
uint64_t monotonic_ns(void);
