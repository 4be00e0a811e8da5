// Charges each context for its own memory, and gives back what a context takes with it.
#include "contexts.h"

#include "charges.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// The primary context of each device, while it is charged.
static CUcontext primaries[MAX_DEVICES];

#define CREATE(context, device, call)                                                                                  \
    Charge charge = {.kind = CONTEXT, .gpu = budget_of_device(device), .amount = ONE_CONTEXT};                         \
    if (!charge_reserve(charge.gpu, charge.amount)) {                                                                  \
        return CUDA_ERROR_OUT_OF_MEMORY;                                                                               \
    }                                                                                                                  \
    CUresult result = call;                                                                                            \
    return charge_finish(&charge, result, result == CUDA_SUCCESS ? (uintptr_t)(*context) : 0)

EXPORT CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    CREATE(context, device, REAL(cuCtxCreate_v2, context, flags, device));
}

EXPORT CUresult cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
                               CUdevice device) {
    CREATE(context, device, REAL(cuCtxCreate_v3, context, affinities, count, flags, device));
}

EXPORT CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    CREATE(context, device, REAL(cuCtxCreate_v4, context, parameters, flags, device));
}

EXPORT CUresult cuCtxDestroy_v2(CUcontext context) {
    Charge charge = charge_remove(CONTEXT, (uintptr_t)context);
    CUresult result = REAL(cuCtxDestroy_v2, context);
    if (result == CUDA_SUCCESS) {
        charges_release_in(context);
    }
    if (charge.gpu) {
        budget_forget_extra(charge.gpu);
    }
    return charge_release(&charge, result);
}

static CUresult retain_first(CUcontext *context, CUdevice device, GpuBudget *gpu) {
    if (!charge_reserve(gpu, ONE_CONTEXT)) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    CUresult result = REAL(cuDevicePrimaryCtxRetain, context, device);
    if (result == CUDA_SUCCESS) {
        primaries[device] = *context;
    } else {
        budget_add(gpu, -ONE_CONTEXT);
    }
    return result;
}

EXPORT CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    GpuBudget *gpu = budget_of_device(device);
    pthread_mutex_lock(&mutex);
    CUresult result = gpu && !primaries[device] ? retain_first(context, device, gpu)
                                                : REAL(cuDevicePrimaryCtxRetain, context, device);
    pthread_mutex_unlock(&mutex);
    return result;
}

// The mutex must be held.
static void release_primary(CUdevice device, bool was_reset) {
    GpuBudget *gpu = budget_of_device(device);
    unsigned flags;
    int active = 1;
    if (!gpu || !primaries[device]) {
        return;
    }
    REAL(cuDevicePrimaryCtxGetState, device, &flags, &active);
    if (was_reset || !active) {
        charges_release_in(primaries[device]);
        budget_forget_extra(gpu);
    }
    if (!active) {
        budget_add(gpu, -ONE_CONTEXT);
        primaries[device] = NULL;
    }
}

#define END_PRIMARY(name, resets)                                                                                      \
    EXPORT CUresult name(CUdevice device) {                                                                            \
        pthread_mutex_lock(&mutex);                                                                                    \
        CUresult result = REAL(name, device);                                                                          \
        release_primary(device, resets &&result == CUDA_SUCCESS);                                                      \
        pthread_mutex_unlock(&mutex);                                                                                  \
        return result;                                                                                                 \
    }

// NVIDIA's runtime asks for the first versions.
END_PRIMARY(cuDevicePrimaryCtxRelease, false)
END_PRIMARY(cuDevicePrimaryCtxRelease_v2, false)
END_PRIMARY(cuDevicePrimaryCtxReset, true)
END_PRIMARY(cuDevicePrimaryCtxReset_v2, true)

void contexts_reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(primaries, 0, sizeof primaries);
}
