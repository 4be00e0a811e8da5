// Charges linear memory and arrays. Freeing what was never charged, such as a pool's memory, goes straight through.
#include "charges.h"

#define ALLOCATE(kind, out, bytes, call)                                                                               \
    Charge charge;                                                                                                     \
    if (!charge_begin(&charge, kind, bytes)) {                                                                         \
        return CUDA_ERROR_OUT_OF_MEMORY;                                                                               \
    }                                                                                                                  \
    CUresult result = call;                                                                                            \
    return charge_finish(&charge, result, result == CUDA_SUCCESS ? (uint64_t)(*out) : 0)

#define FREE(kind, key, call)                                                                                          \
    Charge charge = charge_remove(kind, (uint64_t)key);                                                                \
    return charge_release(&charge, call)

EXPORT CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t bytes) {
    ALLOCATE(POINTER, pointer, bytes, REAL(cuMemAlloc_v2, pointer, bytes));
}

EXPORT CUresult cuMemAllocManaged(CUdeviceptr *pointer, size_t bytes, unsigned flags) {
    if (budget_open()) {
        budget_open()->managed = true;
    }
    ALLOCATE(POINTER, pointer, bytes, REAL(cuMemAllocManaged, pointer, bytes, flags));
}

// The driver chooses the pitch, so the padding is charged once that is known.
EXPORT CUresult cuMemAllocPitch_v2(CUdeviceptr *pointer, size_t *pitch, size_t width, size_t height, unsigned element) {
    Charge charge;
    if (!charge_begin(&charge, POINTER, saturating_product(width, height))) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    CUresult result = REAL(cuMemAllocPitch_v2, pointer, pitch, width, height, element);
    uint64_t padding = result == CUDA_SUCCESS ? (*pitch - width) * height : 0;
    if (!padding || charge_reserve(charge.gpu, padding)) {
        charge.amount += padding;
    } else {
        REAL(cuMemFree_v2, *pointer);
        result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    return charge_finish(&charge, result, result == CUDA_SUCCESS ? *pointer : 0);
}

EXPORT CUresult cuMemFree_v2(CUdeviceptr pointer) { FREE(POINTER, pointer, REAL(cuMemFree_v2, pointer)); }

EXPORT CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
    FREE(POINTER, pointer, REAL(cuMemFreeAsync, pointer, stream));
}

EXPORT CUresult cuMemFreeAsync_ptsz(CUdeviceptr pointer, CUstream stream) {
    FREE(POINTER, pointer, REAL(cuMemFreeAsync_ptsz, pointer, stream));
}

// Packed and compressed formats count as one byte for each channel. The agent's measurement adds what is missing.
static uint64_t channel_bytes(CUarray_format format) {
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 1;
    }
}

static uint64_t extent(uint64_t size, unsigned level) { return size >> level ? size >> level : 1; }

static uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *array, unsigned levels) {
    // These two kinds get their memory from cuMemCreate.
    if (!array || array->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) {
        return 0;
    }
    bool layered = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    uint64_t sum = 0;
    for (unsigned level = 0; level == 0 || (level < levels && level < 32); level++) {
        uint64_t plane = saturating_product(extent(array->Width, level), extent(array->Height, level));
        uint64_t elements = saturating_product(plane, extent(array->Depth, layered ? 0 : level));
        sum += as_amount(saturating_product(elements, array->NumChannels * channel_bytes(array->Format)));
    }
    return sum;
}

EXPORT CUresult cuArrayCreate_v2(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *flat) {
    CUDA_ARRAY3D_DESCRIPTOR shape = {0};
    if (flat) {
        shape = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0};
    }
    ALLOCATE(ARRAY, array, array_bytes(&shape, 1), REAL(cuArrayCreate_v2, array, flat));
}

EXPORT CUresult cuArray3DCreate_v2(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    ALLOCATE(ARRAY, array, array_bytes(shape, 1), REAL(cuArray3DCreate_v2, array, shape));
}

EXPORT CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    ALLOCATE(ARRAY, array, array_bytes(shape, levels), REAL(cuMipmappedArrayCreate, array, shape, levels));
}

EXPORT CUresult cuArrayDestroy(CUarray array) { FREE(ARRAY, array, REAL(cuArrayDestroy, array)); }

EXPORT CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
    FREE(ARRAY, array, REAL(cuMipmappedArrayDestroy, array));
}
