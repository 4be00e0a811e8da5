// Charges the memory of cuMemCreate. It stays charged until its last handle is released and its last range unmapped.
#include "virtual.h"

#include "charges.h"

#include <pthread.h>

// Makes each change of a handle's references one step, together with the driver's call.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Returns the handle's GPU, or NULL if it is not charged, as one that was imported from another process is not.
static GpuBudget *add_references(CUmemGenericAllocationHandle handle, int count) {
    Charge charge = charge_remove(HANDLE, handle);
    charge.references += count;
    if (charge.gpu && charge.references > 0) {
        charge_store(&charge);
    } else {
        charge_release(&charge, CUDA_SUCCESS);
    }
    return charge.gpu;
}

EXPORT CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                            unsigned long long flags) {
    bool on_gpu = properties && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    Charge charge = {.kind = HANDLE,
                     .gpu = on_gpu ? budget_of_device(properties->location.id) : NULL,
                     .amount = as_amount(bytes),
                     .references = 1};
    if (!charge_reserve(charge.gpu, charge.amount)) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemCreate, handle, bytes, properties, flags);
    charge_finish(&charge, result, result == CUDA_SUCCESS ? *handle : 0);
    pthread_mutex_unlock(&mutex);
    return result;
}

EXPORT CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemRetainAllocationHandle, handle, address);
    if (result == CUDA_SUCCESS) {
        add_references(*handle, 1);
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

EXPORT CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemRelease, handle);
    if (result == CUDA_SUCCESS) {
        add_references(handle, -1);
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

// Every mapping is stored, charged or not, because one call may unmap several in a row.
EXPORT CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                         unsigned long long flags) {
    pthread_mutex_lock(&mutex);
    CUresult result = REAL(cuMemMap, address, bytes, offset, handle, flags);
    if (result == CUDA_SUCCESS) {
        charge_store(&(Charge){
            .kind = MAPPING, .key = address, .gpu = add_references(handle, 1), .amount = bytes, .handle = handle});
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

// Unmapping may wait for work on the GPU, so other threads must be able to go on meanwhile.
EXPORT CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    CUresult result = REAL(cuMemUnmap, address, bytes);
    pthread_mutex_lock(&mutex);
    for (CUdeviceptr next = address; result == CUDA_SUCCESS && next < address + bytes;) {
        Charge mapping = charge_remove(MAPPING, next);
        if (mapping.gpu) {
            add_references(mapping.handle, -1);
        }
        next += mapping.amount ? mapping.amount : bytes;
    }
    pthread_mutex_unlock(&mutex);
    return result;
}

void virtual_reset_in_child(void) { mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER; }
