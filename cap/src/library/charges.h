// What this process has charged to the budget, by the address or handle under which it will be freed.
#pragma once

#include "budget.h"
#include "driver.h"

typedef enum { POINTER, ARRAY, CONTEXT, HANDLE, MAPPING } ChargeKind;

typedef struct {
    ChargeKind kind;
    uint64_t key;
    GpuBudget *gpu; // NULL if nothing is charged.
    uint64_t amount;
    CUcontext context;
    uint64_t handle; // What a mapping maps.
    int references;  // How many handles and mappings keep a handle's memory.
} Charge;

// These two return NULL for a GPU that the budget does not name.
GpuBudget *budget_of_device(CUdevice device);
GpuBudget *budget_of_current_device(CUdevice *device);

// Takes the amount from the budget. Before it refuses, it makes the pools give back what they do not use.
bool charge_reserve(GpuBudget *gpu, uint64_t amount);

// Reserves memory in the current context, before the driver is asked for it. Returns false if it is refused.
bool charge_begin(Charge *charge, ChargeKind kind, uint64_t bytes);

// Stores the charge under the key if the driver has succeeded, and undoes it if not. Returns the result.
CUresult charge_finish(Charge *charge, CUresult result, uint64_t key);

// Takes a charge out before its memory is freed, because another thread may get the same address at once.
Charge charge_remove(ChargeKind kind, uint64_t key);

// Gives a removed charge back to the budget if the driver has freed it, and stores it again if not.
CUresult charge_release(Charge *charge, CUresult result);

void charge_store(const Charge *charge);

// Gives back the memory that a context takes with it when it ends.
void charges_release_in(CUcontext context);

static inline uint64_t saturating_product(uint64_t one, uint64_t other) {
    uint64_t product;
    return __builtin_mul_overflow(one, other, &product) ? UINT64_MAX : product;
}

// An absurd size must not be read as a number of contexts.
static inline uint64_t as_amount(uint64_t bytes) { return bytes < ONE_CONTEXT ? bytes : ONE_CONTEXT - 1; }
