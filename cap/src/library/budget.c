#include "budget.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { NO_SLOT = -1, ATTEMPTS = 4, THAW_POLL_US = 50000 };

static const char DEFAULT_PATH[] = "/run/berth-cap/budget";

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool opened;
static _Atomic int own_slot = NO_SLOT;
static Budget *budget;

// It is never closed, because that would drop the lock on this process's slot.
static int file = -1;

static Budget *map_budget(void) {
    // The job can write the file, so a program with more privileges than the job must not trust it.
    if (getauxval(AT_SECURE)) {
        return NULL;
    }
    const char *path = getenv("BERTH_CAP_BUDGET");
    file = open(path ? path : DEFAULT_PATH, O_RDWR | O_CLOEXEC);
    off_t size = file < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (size < (off_t)sizeof(Budget)) {
        return NULL;
    }
    Budget *found = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    bool valid = found != MAP_FAILED && found->magic == BUDGET_MAGIC &&
                 found->gpu_count == (size - sizeof(Budget)) / sizeof(GpuBudget);
    return valid ? found : NULL;
}

Budget *budget_open(void) {
    if (!opened) {
        int saved = errno;
        pthread_mutex_lock(&mutex);
        if (!opened) {
            budget = map_budget();
            opened = true;
        }
        pthread_mutex_unlock(&mutex);
        errno = saved;
    }
    return budget;
}

GpuBudget *budget_of_uuid(const unsigned char uuid[16]) {
    for (uint64_t i = 0; budget_open() && i < budget->gpu_count; i++) {
        if (!memcmp(budget->gpus[i].uuid, uuid, 16)) {
            return &budget->gpus[i];
        }
    }
    return NULL;
}

void budget_await_thaw(void) {
    while (budget->frozen) {
        budget->waiting = true;
        usleep(THAW_POLL_US);
    }
}

static bool set_lock(int slot, short type) {
    return !fcntl(file, F_SETLK, &(struct flock){.l_type = type, .l_start = slot, .l_len = 1});
}

void budget_forget_extra(GpuBudget *gpu) {
    gpu->changes++;
    gpu->extra_bytes = 0;
}

static void clear_slot(int slot) {
    for (uint64_t i = 0; i < budget->gpu_count; i++) {
        if (atomic_exchange(&budget->gpus[i].held[slot], 0)) {
            budget_forget_extra(&budget->gpus[i]);
        }
    }
}

static void raise_to(_Atomic uint64_t *value, uint64_t least) {
    for (uint64_t seen = *value; seen < least && !atomic_compare_exchange_weak(value, &seen, least);) {
    }
}

static int claim_slot(void) {
    if (own_slot == NO_SLOT) {
        pthread_mutex_lock(&mutex);
        for (int slot = 0; own_slot == NO_SLOT && slot < BUDGET_SLOTS; slot++) {
            if (set_lock(slot, F_WRLCK)) {
                clear_slot(slot);
                for (uint64_t i = 0; i < budget->gpu_count; i++) {
                    raise_to(&budget->gpus[i].slots_used, slot + 1);
                }
                own_slot = slot;
            }
        }
        pthread_mutex_unlock(&mutex);
    }
    return own_slot;
}

static void forget_dead_processes(GpuBudget *gpu) {
    pthread_mutex_lock(&mutex);
    for (int slot = 0; slot < BUDGET_SLOTS; slot++) {
        if (slot != own_slot && gpu->held[slot] && set_lock(slot, F_WRLCK)) {
            clear_slot(slot);
            set_lock(slot, F_UNLCK);
        }
    }
    pthread_mutex_unlock(&mutex);
}

static uint64_t bytes_of(GpuBudget *gpu, uint64_t amount) {
    return amount % ONE_CONTEXT + amount / ONE_CONTEXT * gpu->context_bytes;
}

static uint64_t held_bytes(GpuBudget *gpu) {
    uint64_t sum = 0;
    for (uint64_t slot = 0, end = gpu->slots_used; slot < end && slot < BUDGET_SLOTS; slot++) {
        sum += gpu->held[slot];
    }
    return bytes_of(gpu, sum) + gpu->extra_bytes;
}

void budget_add(GpuBudget *gpu, int64_t amount) {
    int slot = claim_slot();
    if (slot != NO_SLOT && amount) {
        gpu->held[slot] += amount;
        gpu->changes++;
    }
}

// The amount is added before the sum is read. Of two processes that race, at least one therefore sees the other.
bool budget_take_quickly(GpuBudget *gpu, uint64_t amount) {
    if (claim_slot() == NO_SLOT || bytes_of(gpu, amount) > gpu->limit_bytes) {
        return false;
    }
    budget_add(gpu, amount);
    if (held_bytes(gpu) <= gpu->limit_bytes) {
        return true;
    }
    budget_add(gpu, -amount);
    return false;
}

bool budget_take(GpuBudget *gpu, uint64_t amount) {
    forget_dead_processes(gpu);
    // Both of two processes that race may back off, although one of them fits.
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (held_bytes(gpu) + bytes_of(gpu, amount) <= gpu->limit_bytes && budget_take_quickly(gpu, amount)) {
            return true;
        }
        sched_yield();
    }
    raise_to(&gpu->refused_bytes, held_bytes(gpu) + bytes_of(gpu, amount));
    return false;
}

uint64_t budget_used(GpuBudget *gpu) {
    forget_dead_processes(gpu);
    return held_bytes(gpu);
}

// A child inherits neither its parent's file locks nor its GPU memory.
void budget_reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    own_slot = NO_SLOT;
}
