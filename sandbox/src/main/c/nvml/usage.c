// Memory, processes and utilisation.
#include "hardware/memory.h"
#include "hardware/sensors.h"
#include "nvml/call.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

static nvmlMemory_v2_t measure(Call *call) {
    call_reap(call);
    nvmlMemory_v2_t memory = {.version = nvmlMemory_v2,
                              .total = call->node->model.total_mib * MIB,
                              .reserved = call->node->model.reserved_mib * MIB,
                              .used = card_used_mib(call->card) * MIB};
    memory.free = memory.total - memory.reserved - memory.used;
    return memory;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    CARD_CALL(device, memory);
    nvmlMemory_v2_t now = measure(&call);
    *memory = (nvmlMemory_t){.total = now.total, .free = now.free, .used = now.used + now.reserved};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    CARD_CALL(device, memory);
    if (memory->version != nvmlMemory_v2) {
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    }
    *memory = measure(&call);
    return NVML_SUCCESS;
}

static nvmlReturn_t list(const char *name, nvmlDevice_t device, ContextKind kind, unsigned int *count, void *out) {
    BEGIN(call_on_card(name, device), count);
    // Some drivers of series 535 changed the entries of _v3, and one dropped the call.
    unsigned int minor = 0;
    bool quirky = strstr(name, "_v3") && sscanf(call.node->driver_version, "535.%u", &minor) == 1;
    if (quirky && minor == 98) {
        return NVML_ERROR_FUNCTION_NOT_FOUND;
    }
    size_t stride = quirky && minor >= 43 && minor <= 86 ? 32 : sizeof(nvmlProcessInfo_t);

    call_reap(&call);
    nvmlProcessInfo_t found[MAX_CONTEXTS];
    unsigned int length = 0;
    for (uint32_t i = 0; i < call.card->context_count; i++) {
        const Context *context = &call.card->contexts[i];
        if (context->kind == kind) {
            found[length++] = (nvmlProcessInfo_t){context->pid, context->mib * MIB, UINT32_MAX, UINT32_MAX};
        }
    }
    nvmlReturn_t status = claim_room(count, out, length);
    for (unsigned int i = 0; status == NVML_SUCCESS && i < length; i++) {
        memcpy(memset((char *)out + i * stride, 0, stride), &found[i], sizeof *found);
    }
    return status;
}

#define LISTING(name, kind)                                                                                            \
    nvmlReturn_t name(nvmlDevice_t device, unsigned int *infoCount, nvmlProcessInfo_t *infos) {                        \
        return list(__func__, device, kind, infoCount, infos);                                                         \
    }

LISTING(nvmlDeviceGetComputeRunningProcesses_v2, COMPUTE)
LISTING(nvmlDeviceGetComputeRunningProcesses_v3, COMPUTE)
LISTING(nvmlDeviceGetGraphicsRunningProcesses_v2, GRAPHICS)
LISTING(nvmlDeviceGetGraphicsRunningProcesses_v3, GRAPHICS)
LISTING(nvmlDeviceGetMPSComputeRunningProcesses_v2, MPS)
LISTING(nvmlDeviceGetMPSComputeRunningProcesses_v3, MPS)

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization) {
    CARD_CALL(device, utilization);
    if (call.card->mig) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    utilization->gpu = call.card->sensors.utilization_percent;
    utilization->memory = utilization->gpu / 2;
    return NVML_SUCCESS;
}

// The card's lagging utilisation, split between the busy processes.
static unsigned int sample(const Card *card, unsigned long long stamp_us, nvmlProcessUtilizationSample_t *out) {
    double total = 0;
    for (uint32_t i = 0; i < card->context_count; i++) {
        total += context_load(&card->contexts[i], card->sensors.now_ns)->busy;
    }
    unsigned int length = 0;
    for (uint32_t i = 0; i < card->context_count; i++) {
        double busy = context_load(&card->contexts[i], card->sensors.now_ns)->busy;
        unsigned int percent = busy > 0 ? lround(card->sensors.utilization_percent * busy / total) : 0;
        if (percent) {
            out[length++] = (nvmlProcessUtilizationSample_t){
                .pid = card->contexts[i].pid, .timeStamp = stamp_us, .smUtil = percent, .memUtil = percent / 2};
        }
    }
    return length;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *utilization,
                                             unsigned int *processSamplesCount, unsigned long long lastSeenTimeStamp) {
    CARD_CALL(device, processSamplesCount);
    if (call.card->mig) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    struct timeval now;
    gettimeofday(&now, NULL);
    unsigned long long stamp_us = now.tv_sec * 1000000ULL + now.tv_usec / 200000 * 200000;
    call_reap(&call);
    nvmlProcessUtilizationSample_t samples[MAX_CONTEXTS];
    unsigned int length = stamp_us > lastSeenTimeStamp ? sample(call.card, stamp_us, samples) : 0;
    if (!length) {
        *processSamplesCount = 0;
        return NVML_ERROR_NOT_FOUND;
    }
    if (!utilization) {
        *processSamplesCount = length;
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    nvmlReturn_t status = claim_room(processSamplesCount, utilization, length);
    if (status == NVML_SUCCESS) {
        memcpy(utilization, samples, length * sizeof *samples);
    }
    return status;
}
