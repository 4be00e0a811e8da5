// Shows a program a GPU of its grant's size, so that frameworks size themselves by the grant.
#include "charges.h"
#include "pools.h"

#include <ctype.h>

static uint64_t smaller(uint64_t one, uint64_t other) { return one < other ? one : other; }

static uint64_t used_bytes(GpuBudget *gpu) { return smaller(budget_used(gpu), gpu->grant_bytes); }

// Either result may be NULL, as OptiX passes it.
EXPORT CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    CUresult result = REAL(cuMemGetInfo_v2, free, total);
    CUdevice device;
    GpuBudget *gpu = result == CUDA_SUCCESS ? budget_of_current_device(&device) : NULL;
    if (gpu && free) {
        pools_refresh();
        *free = smaller(*free, gpu->grant_bytes - used_bytes(gpu));
    }
    if (gpu && total) {
        *total = gpu->grant_bytes;
    }
    return result;
}

EXPORT CUresult cuDeviceTotalMem_v2(size_t *total, CUdevice device) {
    CUresult result = REAL(cuDeviceTotalMem_v2, total, device);
    GpuBudget *gpu = result == CUDA_SUCCESS ? budget_of_device(device) : NULL;
    if (gpu) {
        *total = gpu->grant_bytes;
    }
    return result;
}

// NVML gives the UUID as text, such as GPU-4d4f434b-0000-0000-0000-000000000000.
static GpuBudget *budget_of_handle(nvmlDevice_t device) {
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE] = {0};
    unsigned char uuid[16] = {0};
    if (!budget_open() || REAL(nvmlDeviceGetUUID, device, text, sizeof text) != NVML_SUCCESS) {
        return NULL;
    }
    int digits = 0;
    for (const char *next = text + sizeof "GPU"; *next && digits < 32; next++) {
        if (isxdigit((unsigned char)*next)) {
            uuid[digits / 2] = uuid[digits / 2] << 4 | (*next <= '9' ? *next - '0' : (*next | ' ') - 'a' + 10);
            digits++;
        }
    }
    return budget_of_uuid(uuid);
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    nvmlReturn_t result = REAL(nvmlDeviceGetMemoryInfo, device, memory);
    GpuBudget *gpu = result == NVML_SUCCESS ? budget_of_handle(device) : NULL;
    if (gpu) {
        uint64_t used = used_bytes(gpu);
        *memory = (nvmlMemory_t){.total = gpu->grant_bytes, .free = gpu->grant_bytes - used, .used = used};
    }
    return result;
}

EXPORT nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    nvmlReturn_t result = REAL(nvmlDeviceGetMemoryInfo_v2, device, memory);
    GpuBudget *gpu = result == NVML_SUCCESS ? budget_of_handle(device) : NULL;
    if (gpu) {
        uint64_t used = used_bytes(gpu);
        *memory = (nvmlMemory_v2_t){
            .version = memory->version, .total = gpu->grant_bytes, .free = gpu->grant_bytes - used, .used = used};
    }
    return result;
}
