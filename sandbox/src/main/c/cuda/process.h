// The simulated CUDA driver's state in one process. Its memory is the same that the simulated NVML reports.
#pragma once

#include "hardware/node.h"

#include <cuda.h>

#undef cuGetProcAddress
#undef cuDeviceGetUuid

struct CUctx_st {
    CUdevice device;
    int references;
};

// Every call holds the process's lock until it returns.
int process_lock(void);
void process_unlock(int *held);
#define LOCKED __attribute__((cleanup(process_unlock), unused)) int held = process_lock()

#define REQUIRE(condition, error)                                                                                      \
    if (!(condition)) {                                                                                                \
        return CUDA_ERROR_##error;                                                                                     \
    }

// Defines the variant of a call for per-thread streams. It is a function of its own, as in the real driver.
#define PER_THREAD(name, parameters, ...)                                                                              \
    CUresult name##_ptsz parameters { return name(__VA_ARGS__); }

// The node's file, which is not mapped before cuInit.
NodeFile *process_node(void);
bool is_device(CUdevice device);

// The calling thread's context, or NULL.
CUcontext current_context(void);

// Changes how much this process holds on the device. A card counts whole MiB.
CUresult device_take(CUdevice device, uint64_t bytes);
void device_give_back(CUdevice device, uint64_t bytes);

void device_note_managed(CUdevice device);

// Frees the linear memory and the arrays of a context that ends.
void free_all_in(CUcontext context);

// Returns false for a pointer that no pool has handed out.
bool pool_free(CUdeviceptr pointer);

// As in the real driver, a query during a stream capture spoils the capture.
void spoil_capture(void);
