// The driver, and what each card is.
#include "hardware/visible.h"
#include "nvml/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A container has only the cards that its runtime put in BERTH_SIM_DEVICES. A process on the host has them all.
static bool is_visible(const Node *node, uint32_t card) { return card_is_named_by("BERTH_SIM_DEVICES", node, card); }

static uint32_t visible_before(const Node *node, uint32_t card) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < card; i++) {
        count += is_visible(node, i);
    }
    return count;
}

// The card that this process knows by the index, or one that does not exist. Faults are left to the call on that card.
static uint32_t card_at(const char *name, uint32_t index) {
    if (!getenv("BERTH_SIM_DEVICES")) {
        return index;
    }
    __attribute__((cleanup(call_end))) Call call = call_on_node(name);
    for (uint32_t card = 0; call.node && card < call.node->card_count; card++) {
        if (is_visible(call.node, card) && visible_before(call.node, card) == index) {
            return card;
        }
    }
    return MAX_CARDS;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    static const char *const TEXTS[] = {
        [NVML_SUCCESS] = "Success",
        [NVML_ERROR_UNINITIALIZED] = "Uninitialized",
        [NVML_ERROR_INVALID_ARGUMENT] = "Invalid Argument",
        [NVML_ERROR_NOT_SUPPORTED] = "Not Supported",
        [NVML_ERROR_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_ERROR_NOT_FOUND] = "Not Found",
        [NVML_ERROR_INSUFFICIENT_SIZE] = "Insufficient Size",
        [NVML_ERROR_DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [NVML_ERROR_TIMEOUT] = "Timeout",
        [NVML_ERROR_FUNCTION_NOT_FOUND] = "Function Not Found",
        [NVML_ERROR_GPU_IS_LOST] = "GPU is lost",
        [NVML_ERROR_RESET_REQUIRED] = "GPU requires reset",
        [NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "Driver/library version mismatch",
        [NVML_ERROR_ARGUMENT_VERSION_MISMATCH] = "Argument version mismatch",
    };
    return (size_t)result < sizeof TEXTS / sizeof *TEXTS && TEXTS[result] ? TEXTS[result] : "Unknown Error";
}

static nvmlReturn_t copy_text(char *out, unsigned int room, const char *text) {
    if (strlen(text) >= room) {
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    strcpy(out, text);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned int length) {
    NODE_CALL(version);
    return copy_text(version, length, call.node->driver_version);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *deviceCount) {
    NODE_CALL(deviceCount);
    *deviceCount = visible_before(call.node, call.node->card_count);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *device) {
    uint32_t card = card_at(__func__, index);
    CARD_CALL(handle_of(card), device);
    call_open_card(card);
    *device = handle_of(card);
    return NVML_SUCCESS;
}

// NVML may open other GPUs as it searches.
static nvmlReturn_t find_uuid(const char *name, const char *uuid, uint32_t *index) {
    BEGIN(call_on_node(name), uuid);
    for (*index = 0; *index < call.node->card_count; ++*index) {
        if (is_visible(call.node, *index)) {
            call_open_card(*index);
        }
        if (!strcmp(call.node->cards[*index].uuid, uuid) && is_visible(call.node, *index)) {
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    uint32_t index = 0;
    nvmlReturn_t found = find_uuid(__func__, uuid, &index);
    if (found != NVML_SUCCESS) {
        return found;
    }
    CARD_CALL(handle_of(index), device);
    *device = handle_of(index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned int *index) {
    CARD_CALL(device, index);
    *index = visible_before(call.node, index_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned int *minor) {
    CARD_CALL(device, minor);
    *minor = index_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length) {
    CARD_CALL(device, uuid);
    return copy_text(uuid, length, call.card->uuid);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned int length) {
    CARD_CALL(device, name);
    return copy_text(name, length, call.node->model.name);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    CARD_CALL(device, pci);
    *pci = (nvmlPciInfo_t){.bus = call.card->bus, .pciDeviceId = call.node->model.pci_id << 16 | 0x10de};
    snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, pci->bus, 0);
    snprintf(pci->busIdLegacy, sizeof pci->busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0, pci->bus & 0xff, 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode) {
    CARD_CALL(device, mode);
    *mode = call.card->persistent ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t mode) {
    CARD_CALL(device, mode <= NVML_FEATURE_ENABLED);
    call.card->persistent = mode == NVML_FEATURE_ENABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *currentMode, unsigned int *pendingMode) {
    CARD_CALL(device, currentMode && pendingMode);
    if (!call.node->model.has_mig && !call.card->mig) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    *currentMode = *pendingMode = call.card->mig ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode) {
    CARD_CALL(device, mode);
    *mode = (nvmlComputeMode_t)call.card->compute_mode;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetComputeMode(nvmlDevice_t device, nvmlComputeMode_t mode) {
    CARD_CALL(device, mode < NVML_COMPUTEMODE_COUNT && mode != NVML_COMPUTEMODE_EXCLUSIVE_THREAD);
    call.card->compute_mode = (ComputeMode)mode;
    return NVML_SUCCESS;
}
