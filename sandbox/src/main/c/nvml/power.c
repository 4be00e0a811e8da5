// Power, energy and clocks.
#include "hardware/recovery.h"
#include "hardware/sensors.h"
#include "nvml/call.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/time.h>

enum { FIRST_DRIVER_WITH_RECOVERY_ACTION = 565 };

#define GETTER(name, type, value)                                                                                      \
    nvmlReturn_t name(nvmlDevice_t device, type *out) {                                                                \
        CARD_CALL(device, out);                                                                                        \
        *out = value;                                                                                                  \
        return NVML_SUCCESS;                                                                                           \
    }

GETTER(nvmlDeviceGetPowerUsage, unsigned int, sensors_average_w(&call.card->sensors) * 1000)
GETTER(nvmlDeviceGetTotalEnergyConsumption, unsigned long long, call.card->sensors.energy_j * 1000)
GETTER(nvmlDeviceGetPowerManagementLimit, unsigned int, call.card->power_limit_mw)
GETTER(nvmlDeviceGetEnforcedPowerLimit, unsigned int, call.card->power_limit_mw)
GETTER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned int, call.node->model.default_w * 1000)

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned int *minLimit,
                                                          unsigned int *maxLimit) {
    CARD_CALL(device, minLimit && maxLimit);
    *minLimit = call.node->model.min_w * 1000;
    *maxLimit = call.node->model.max_w * 1000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned int limit) {
    CARD_CALL(device, limit >= call.node->model.min_w * 1000 && limit <= call.node->model.max_w * 1000);
    call.card->power_limit_mw = limit;
    return NVML_SUCCESS;
}

// A collective sends as much as it receives. PCIe's counters have 32 bits, and so wrap within seconds.
static nvmlReturn_t read_field(const Node *node, const Card *card, nvmlFieldValue_t *field) {
    const Model *model = &node->model;
    const Sensors *sensors = &card->sensors;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    switch (field->fieldId) {
    case NVML_FI_DEV_POWER_INSTANT:
        field->value.uiVal = sensors->instant_w * 1000;
        return NVML_SUCCESS;
    case NVML_FI_DEV_POWER_AVERAGE:
        field->value.uiVal = sensors_average_w(sensors) * 1000;
        return NVML_SUCCESS;
    case NVML_FI_DEV_PCIE_COUNT_TX_BYTES:
    case NVML_FI_DEV_PCIE_COUNT_RX_BYTES:
        field->value.uiVal = model->has_nvlink ? 0 : (uint64_t)sensors->link_bytes;
        return NVML_SUCCESS;
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX:
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        field->value.ullVal = sensors->link_bytes / 1024;
        return model->has_nvlink ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION:
        field->value.uiVal = card_recovery_action(card);
        return atoi(node->driver_version) >= FIRST_DRIVER_WITH_RECOVERY_ACTION ? NVML_SUCCESS
                                                                               : NVML_ERROR_INVALID_ARGUMENT;
    default:
        return NVML_ERROR_NOT_SUPPORTED;
    }
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount, nvmlFieldValue_t *values) {
    CARD_CALL(device, values && valuesCount > 0);
    struct timeval now;
    gettimeofday(&now, NULL);
    for (nvmlFieldValue_t *field = values; field < values + valuesCount; field++) {
        field->nvmlReturn = read_field(call.node, call.card, field);
        field->timestamp = now.tv_sec * 1000000LL + now.tv_usec;
        field->latencyUsec = 0;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *clock) {
    CARD_CALL(device, clock && type < NVML_CLOCK_COUNT);
    *clock = type == NVML_CLOCK_MEM ? call.node->model.memory_mhz : call.card->sensors.clock_mhz;
    return NVML_SUCCESS;
}

// No reason tells of a clock lock, since NVML promises none.
nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
    CARD_CALL(device, reasons);
    bool capped = call.card->sensors.clock_mhz < call.card->clock_ceiling_mhz;
    *reasons = !call.card->context_count ? nvmlClocksEventReasonGpuIdle : capped ? nvmlClocksEventReasonSwPowerCap : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *clock) {
    CARD_CALL(device, clock && type < NVML_CLOCK_COUNT);
    *clock = type == NVML_CLOCK_MEM ? call.node->model.memory_mhz : call.node->model.max_mhz;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedMemoryClocks(nvmlDevice_t device, unsigned int *count, unsigned int *clocksMHz) {
    CARD_CALL(device, count);
    nvmlReturn_t status = claim_room(count, clocksMHz, 1);
    if (status == NVML_SUCCESS) {
        *clocksMHz = call.node->model.memory_mhz;
    }
    return status;
}

nvmlReturn_t nvmlDeviceGetSupportedGraphicsClocks(nvmlDevice_t device, unsigned int memoryClockMHz, unsigned int *count,
                                                  unsigned int *clocksMHz) {
    CARD_CALL(device, count);
    const Model *model = &call.node->model;
    if (memoryClockMHz != model->memory_mhz) {
        return NVML_ERROR_NOT_FOUND;
    }
    nvmlReturn_t status = claim_room(count, clocksMHz, (model->max_mhz - model->min_mhz) / CLOCK_STEP_MHZ + 1);
    for (unsigned int i = 0; status == NVML_SUCCESS && i < *count; i++) {
        clocksMHz[i] = model->max_mhz - i * CLOCK_STEP_MHZ;
    }
    return status;
}

static uint32_t snap_to_table(const Model *model, uint32_t mhz) {
    if (mhz <= model->min_mhz) {
        return model->min_mhz;
    }
    return mhz >= model->max_mhz ? model->max_mhz : mhz - (mhz - model->min_mhz) % CLOCK_STEP_MHZ;
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned int minGpuClockMHz,
                                          unsigned int maxGpuClockMHz) {
    CARD_CALL(device, minGpuClockMHz <= maxGpuClockMHz);
    call.card->clock_floor_mhz = snap_to_table(&call.node->model, minGpuClockMHz);
    call.card->clock_ceiling_mhz = snap_to_table(&call.node->model, maxGpuClockMHz);
    call.card->clock_changes++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
    CARD_CALL(device, true);
    call.card->clock_floor_mhz = call.node->model.min_mhz;
    call.card->clock_ceiling_mhz = call.node->model.max_mhz;
    call.card->clock_changes++;
    return NVML_SUCCESS;
}

// The table has one memory clock, so every valid lock leaves it where it is.
nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned int minMemClockMHz,
                                             unsigned int maxMemClockMHz) {
    CARD_CALL(device, minMemClockMHz <= maxMemClockMHz);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device) {
    CARD_CALL(device, true);
    return NVML_SUCCESS;
}
