#include "charges.h"

#include "contexts.h"
#include "pools.h"
#include "virtual.h"

#include <pthread.h>
#include <stdlib.h>

enum { BUCKET_BITS = 14, BUCKETS = 1 << BUCKET_BITS };

typedef struct Entry {
    Charge charge;
    struct Entry *next;
} Entry;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Allocated at the first charge, so that a program without CUDA pays nothing for it.
static Entry **buckets;

static void reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    buckets = NULL;
    budget_reset_in_child();
    contexts_reset_in_child();
    pools_reset_in_child();
    virtual_reset_in_child();
}

__attribute__((constructor)) static void follow_forks(void) { pthread_atfork(NULL, NULL, reset_in_child); }

GpuBudget *budget_of_device(CUdevice device) {
    static GpuBudget *_Atomic known[MAX_DEVICES];
    if (device < 0 || device >= MAX_DEVICES || !budget_open()) {
        return NULL;
    }
    CUuuid uuid;
    if (!known[device] && REAL(cuDeviceGetUuid, &uuid, device) == CUDA_SUCCESS) {
        known[device] = budget_of_uuid((unsigned char *)uuid.bytes);
    }
    return known[device];
}

GpuBudget *budget_of_current_device(CUdevice *device) {
    return budget_open() && REAL(cuCtxGetDevice, device) == CUDA_SUCCESS ? budget_of_device(*device) : NULL;
}

bool charge_reserve(GpuBudget *gpu, uint64_t amount) {
    if (!gpu) {
        return true;
    }
    budget_await_thaw();
    if (budget_take_quickly(gpu, amount)) {
        return true;
    }
    pools_shrink();
    return budget_take(gpu, amount);
}

bool charge_begin(Charge *charge, ChargeKind kind, uint64_t bytes) {
    CUdevice device;
    *charge = (Charge){.kind = kind, .gpu = budget_of_current_device(&device), .amount = as_amount(bytes)};
    if (charge->gpu) {
        REAL(cuCtxGetCurrent, &charge->context);
        graphs_refresh();
    }
    return charge_reserve(charge->gpu, charge->amount);
}

CUresult charge_finish(Charge *charge, CUresult result, uint64_t key) {
    charge->key = key;
    if (charge->gpu && result == CUDA_SUCCESS) {
        charge_store(charge);
    } else if (charge->gpu) {
        budget_add(charge->gpu, -charge->amount);
    }
    return result;
}

static Entry **bucket_of(uint64_t key) { return &buckets[key * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)]; }

// If the host has no memory for the entry, the amount stays charged until the process ends.
void charge_store(const Charge *charge) {
    Entry *entry = malloc(sizeof *entry);
    pthread_mutex_lock(&mutex);
    buckets = buckets ? buckets : calloc(BUCKETS, sizeof *buckets);
    if (entry && buckets) {
        *entry = (Entry){*charge, *bucket_of(charge->key)};
        *bucket_of(charge->key) = entry;
    } else {
        free(entry);
    }
    pthread_mutex_unlock(&mutex);
}

static Charge unlink_entry(Entry **link) {
    Entry *entry = *link;
    Charge charge = entry->charge;
    *link = entry->next;
    free(entry);
    return charge;
}

Charge charge_remove(ChargeKind kind, uint64_t key) {
    Charge found = {0};
    pthread_mutex_lock(&mutex);
    for (Entry **link = buckets ? bucket_of(key) : NULL; link && *link; link = &(*link)->next) {
        if ((*link)->charge.kind == kind && (*link)->charge.key == key) {
            found = unlink_entry(link);
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

CUresult charge_release(Charge *charge, CUresult result) {
    if (charge->gpu && result == CUDA_SUCCESS) {
        budget_add(charge->gpu, -charge->amount);
    } else if (charge->gpu) {
        charge_store(charge);
    }
    return result;
}

void charges_release_in(CUcontext context) {
    pthread_mutex_lock(&mutex);
    for (int i = 0; context && buckets && i < BUCKETS; i++) {
        for (Entry **link = &buckets[i]; *link;) {
            if ((*link)->charge.context == context) {
                Charge charge = unlink_entry(link);
                budget_add(charge.gpu, -charge.amount);
            } else {
                link = &(*link)->next;
            }
        }
    }
    pthread_mutex_unlock(&mutex);
}
