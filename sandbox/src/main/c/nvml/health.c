// ECC counters and XID events.
#include "nvml/call.h"

#include <stdlib.h>
#include <unistd.h>

struct nvmlEventSet_st {
    uint32_t driver_loads, card_mask;
    uint64_t next_xid;
};

static const unsigned long long SUPPORTED_EVENTS =
    nvmlEventTypeXidCriticalError | nvmlEventTypeSingleBitEccError | nvmlEventTypeDoubleBitEccError;

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType, unsigned long long *eccCounts) {
    CARD_CALL(device,
              eccCounts && errorType < NVML_MEMORY_ERROR_TYPE_COUNT && counterType < NVML_ECC_COUNTER_TYPE_COUNT);
    *eccCounts = errorType == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? call.card->ecc_errors : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *eventTypes) {
    CARD_CALL(device, eventTypes);
    *eventTypes = SUPPORTED_EVENTS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    NODE_CALL(set);
    if (!(*set = malloc(sizeof **set))) {
        return NVML_ERROR_MEMORY;
    }
    **set = (struct nvmlEventSet_st){.driver_loads = call.node->driver_loads, .next_xid = call.node->xid_count};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long eventTypes, nvmlEventSet_t set) {
    CARD_CALL(device, set);
    if (eventTypes & ~SUPPORTED_EVENTS) {
        return NVML_ERROR_NOT_SUPPORTED;
    }
    if (eventTypes & nvmlEventTypeXidCriticalError) {
        set->card_mask |= 1U << index_of(device);
    }
    return NVML_SUCCESS;
}

static nvmlReturn_t take_event(const char *name, nvmlEventSet_t set, nvmlEventData_t *data) {
    BEGIN(call_on_node(name), set && data);
    if (set->driver_loads != call.node->driver_loads) {
        return NVML_ERROR_UNINITIALIZED;
    }
    if (call.node->xid_count - set->next_xid > MAX_XIDS) {
        set->next_xid = call.node->xid_count > MAX_XIDS ? call.node->xid_count - MAX_XIDS : 0;
    }
    while (set->next_xid < call.node->xid_count) {
        Xid event = call.node->xids[set->next_xid++ % MAX_XIDS];
        if (set->card_mask & (1U << event.card)) {
            *data = (nvmlEventData_t){handle_of(event.card), nvmlEventTypeXidCriticalError, event.xid, UINT32_MAX,
                                      UINT32_MAX};
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned int timeoutms) {
    uint64_t deadline = monotonic_ns() + timeoutms * MS;
    nvmlReturn_t status;
    while ((status = take_event(__func__, set, data)) == NVML_ERROR_TIMEOUT && monotonic_ns() < deadline) {
        usleep(50000);
    }
    return status;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    NODE_CALL(set);
    free(set);
    return NVML_SUCCESS;
}
