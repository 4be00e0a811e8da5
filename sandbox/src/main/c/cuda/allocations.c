// Linear memory, arrays and virtual memory. An address or a handle is that of its record.
#include "cuda/process.h"
#include "hardware/locked.h"

#include <stdlib.h>
#include <string.h>

enum { PITCH = 512 };

typedef struct Block {
    CUcontext context; // NULL for virtual memory, which outlives contexts.
    CUdevice device;
    uint64_t bytes;
    int references;
    CUdeviceptr mapped_at;
    struct Block *next;
    void *contents;            // Only a block that was written to has any.
    uint32_t corrupt_restores; // The node's count when it was written to.
} Block;

static Block *blocks;

static CUresult add_block(void *out, CUcontext context, CUdevice device, uint64_t bytes) {
    LOCKED;
    CUresult result = bytes ? device_take(device, bytes) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS) {
        Block *block = malloc(sizeof *block);
        *block = (Block){context, device, bytes, 1, 0, blocks, NULL, 0};
        *(Block **)out = blocks = block;
    }
    return result;
}

static CUresult allocate(void *out, uint64_t bytes) {
    CUcontext context = current_context();
    REQUIRE(context, INVALID_CONTEXT);
    REQUIRE(out && bytes, INVALID_VALUE);
    return add_block(out, context, context->device, bytes);
}

static CUresult release(const void *wanted) {
    LOCKED;
    Block **link = &blocks;
    while (*link && *link != wanted) {
        link = &(*link)->next;
    }
    Block *block = *link;
    REQUIRE(block, INVALID_VALUE);
    if (--block->references == 0) {
        device_give_back(block->device, block->bytes);
        *link = block->next;
        free(block->contents);
        free(block);
    }
    return CUDA_SUCCESS;
}

void free_all_in(CUcontext context) {
    for (Block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->context == context) {
            release(block);
        }
    }
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes) { return allocate(pointer, bytes); }

CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags) {
    LOCKED;
    CUresult result = flags ? allocate(pointer, bytes) : CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS) {
        device_note_managed(current_context()->device);
    }
    return result;
}

// Waits while the process is locked, as a copy does.
static uint32_t corrupt_restores(void) {
    uint32_t count = node_lock_when_running(process_node())->corrupt_restores;
    node_unlock(process_node());
    return count;
}

// Only copies of a whole block of linear memory are simulated.
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    LOCKED;
    Block *block = (Block *)to;
    REQUIRE(block && block->bytes == bytes, INVALID_VALUE);
    block->corrupt_restores = corrupt_restores();
    block->contents = memcpy(realloc(block->contents, bytes), from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    LOCKED;
    Block *block = (Block *)from;
    REQUIRE(block && block->bytes == bytes && block->contents, INVALID_VALUE);
    bool corrupt = corrupt_restores() != block->corrupt_restores;
    memcpy(to, block->contents, bytes);
    ((unsigned char *)to)[bytes / 2] ^= corrupt;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height, unsigned element) {
    REQUIRE(element, INVALID_VALUE);
    *pitch = (width + PITCH - 1) / PITCH * PITCH;
    return allocate(pointer, *pitch * height);
}

CUresult cuMemFree_v2(CUdeviceptr pointer) {
    return !pointer || pool_free(pointer) ? CUDA_SUCCESS : release((void *)pointer);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
    (void)stream;
    return cuMemFree_v2(pointer);
}

PER_THREAD(cuMemFreeAsync, (CUdeviceptr pointer, CUstream stream), pointer, stream)

// Only flat arrays of floats are simulated.
CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape) {
    return allocate(array, shape->Width * shape->Height * shape->NumChannels * sizeof(float));
}

CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    return allocate(array, shape->Width * shape->Height * shape->NumChannels * sizeof(float));
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    uint64_t elements = 0;
    for (unsigned level = 0; level < levels; level++) {
        elements += (shape->Width >> level) * (shape->Height >> level);
    }
    return allocate(array, elements * shape->NumChannels * sizeof(float));
}

CUresult cuArrayDestroy(CUarray array) { return release(array); }

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) { return release(array); }

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *properties,
                     unsigned long long flags) {
    bool on_gpu = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    REQUIRE(!flags && (!on_gpu || is_device(properties->location.id)), INVALID_VALUE);
    return add_block(handle, NULL, on_gpu ? properties->location.id : 0, on_gpu ? bytes : 0);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return release((void *)handle); }

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    LOCKED;
    Block *block = (Block *)handle;
    REQUIRE(address && bytes && !offset && !flags && !block->mapped_at, INVALID_VALUE);
    block->mapped_at = address;
    block->references++;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    LOCKED;
    for (Block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->mapped_at >= address && block->mapped_at < address + bytes) {
            block->mapped_at = 0;
            release(block);
        }
    }
    return CUDA_SUCCESS;
}
