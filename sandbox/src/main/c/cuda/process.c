// Devices and contexts.
#include "cuda/process.h"

#include "hardware/locked.h"
#include "hardware/memory.h"
#include "hardware/visible.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint32_t card;
    uint64_t bytes, context_bytes;
    struct CUctx_st primary;
} Device;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static NodeFile file;
static Device devices[MAX_CARDS];
static int device_count;
static __thread CUcontext current;

int process_lock(void) { return pthread_mutex_lock(&mutex); }

void process_unlock(int *held) {
    (void)held;
    pthread_mutex_unlock(&mutex);
}

NodeFile *process_node(void) { return &file; }

bool is_device(CUdevice device) { return device >= 0 && device < device_count; }

CUcontext current_context(void) { return current; }

static void reset_in_child(void) {
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    file.node = NULL;
    device_count = 0;
    current = NULL;
}

CUresult cuInit(unsigned flags) {
    LOCKED;
    const char *path = getenv("BERTH_SIM_NODE");
    REQUIRE(!flags, INVALID_VALUE);
    if (!file.node && path && node_open(&file, path)) {
        pthread_atfork(NULL, NULL, reset_in_child);
        show_life(&file);
        for (uint32_t i = 0; i < file.node->card_count; i++) {
            if (card_is_named_by("BERTH_SIM_DEVICES", file.node, i) &&
                card_is_named_by("CUDA_VISIBLE_DEVICES", file.node, i)) {
                devices[device_count] = (Device){.card = i, .primary.device = device_count};
                device_count++;
            }
        }
    }
    REQUIRE(device_count && !file.node->no_driver, NO_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    REQUIRE(is_device(ordinal), INVALID_DEVICE);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    REQUIRE(is_device(device), INVALID_DEVICE);
    const char *text = file.node->cards[devices[device].card].uuid + sizeof "GPU";
    for (int i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        sscanf(text, "%2hhx", (unsigned char *)&uuid->bytes[i]);
    }
    return CUDA_SUCCESS;
}

static uint64_t usable_mib(void) { return file.node->model.total_mib - file.node->model.reserved_mib; }

CUresult cuDeviceTotalMem_v2(size_t *total, CUdevice device) {
    REQUIRE(is_device(device), INVALID_DEVICE);
    *total = usable_mib() * MIB;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total) {
    LOCKED;
    REQUIRE(current, INVALID_CONTEXT);
    Card *card = &node_lock_when_running(&file)->cards[devices[current->device].card];
    card_reap_quickly(&file, card);
    uint64_t free_mib = usable_mib() - card_used_mib(card), allowed_mib = card_allowance_mib(card);
    node_unlock(&file);
    if (free) {
        *free = (free_mib < allowed_mib ? free_mib : allowed_mib) * MIB;
    }
    return total ? cuDeviceTotalMem_v2(total, current->device) : CUDA_SUCCESS;
}

static uint64_t whole_mib(uint64_t bytes) { return (bytes + MIB - 1) / MIB; }

static CUresult take_from_card(Device *device, uint64_t mib) {
    Node *node = node_lock_when_running(&file);
    Card *card = &node->cards[device->card];
    CUresult result = CUDA_SUCCESS;
    if (node->no_driver || card->lost || !card_admits(card, COMPUTE)) {
        result = CUDA_ERROR_DEVICE_UNAVAILABLE;
    } else if (mib > card_allowance_mib(card) || !card_allocate(card, &node->model, COMPUTE, mib)) {
        result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    node_unlock(&file);
    return result;
}

CUresult device_take(CUdevice ordinal, uint64_t bytes) {
    Device *device = &devices[ordinal];
    REQUIRE(bytes < 1ULL << 56, OUT_OF_MEMORY);
    uint64_t mib = whole_mib(device->bytes + bytes) - whole_mib(device->bytes);
    CUresult result = mib || !bytes ? take_from_card(device, mib) : CUDA_SUCCESS;
    device->bytes += result == CUDA_SUCCESS ? bytes : 0;
    return result;
}

void device_give_back(CUdevice ordinal, uint64_t bytes) {
    Device *device = &devices[ordinal];
    uint64_t mib = whole_mib(device->bytes) - whole_mib(device->bytes - bytes);
    device->bytes -= bytes;
    if (mib) {
        Context *own = card_own_context(&node_lock_when_running(&file)->cards[device->card]);
        if (own) {
            own->mib -= mib;
        }
        node_unlock(&file);
    }
}

void device_note_managed(CUdevice ordinal) {
    card_own_context(&node_lock_when_running(&file)->cards[devices[ordinal].card])->managed = true;
    node_unlock(&file);
}

static CUresult start_context(CUdevice device) {
    devices[device].context_bytes = file.node->context_mib * MIB;
    return device_take(device, devices[device].context_bytes);
}

static void end_context(CUcontext context) {
    free_all_in(context);
    device_give_back(context->device, devices[context->device].context_bytes);
    context->references = 0;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device) && !flags, INVALID_DEVICE);
    CUresult result = start_context(device);
    if (result == CUDA_SUCCESS) {
        current = *context = malloc(sizeof **context);
        **context = (struct CUctx_st){device, 1};
    }
    return result;
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags, CUdevice device) {
    (void)parameters;
    return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    LOCKED;
    end_context(context);
    current = current == context ? NULL : current;
    free(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device), INVALID_DEVICE);
    *context = &devices[device].primary;
    CUresult result = (*context)->references ? CUDA_SUCCESS : start_context(device);
    (*context)->references += result == CUDA_SUCCESS;
    return result;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device) && devices[device].primary.references, INVALID_CONTEXT);
    if (--devices[device].primary.references == 0) {
        end_context(&devices[device].primary);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
    LOCKED;
    REQUIRE(is_device(device), INVALID_DEVICE);
    if (devices[device].primary.references) {
        end_context(&devices[device].primary);
    }
    return CUDA_SUCCESS;
}

#undef cuDevicePrimaryCtxReset
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return cuDevicePrimaryCtxReset_v2(device); }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    LOCKED;
    REQUIRE(is_device(device), INVALID_DEVICE);
    *flags = 0;
    *active = devices[device].primary.references > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    REQUIRE(current, INVALID_CONTEXT);
    *device = current->device;
    return CUDA_SUCCESS;
}
