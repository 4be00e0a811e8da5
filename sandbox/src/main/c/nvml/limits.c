// Memory limits for cgroups, which drivers have from 615 on. The nvml.h of this build does not declare them yet.
#include "nvml/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_DRIVER = 615 };

typedef struct {
    const char *folder;
    unsigned long long soft_bytes, hard_bytes;
} MemoryLimits;

// A limit goes with its cgroup, so the entry of a folder that no longer exists is free.
static Limit *find(Card *card, const char *folder, bool or_free) {
    Limit *free_entry = NULL;
    for (Limit *limit = card->limits; limit < card->limits + MAX_LIMITS; limit++) {
        if (!strcmp(limit->folder, folder)) {
            return limit;
        }
        if (or_free && !free_entry && access(limit->folder, F_OK)) {
            free_entry = limit;
        }
    }
    return free_entry;
}

nvmlReturn_t nvmlDeviceSetMemoryLimits_v1(nvmlDevice_t device, const MemoryLimits *limits) {
    NODE_CALL(true);
    if (atoi(call.node->driver_version) < FIRST_DRIVER) {
        return NVML_ERROR_FUNCTION_NOT_FOUND;
    }
    bool valid = index_of(device) < call.node->card_count && limits && limits->folder && !access(limits->folder, F_OK);
    Limit *limit = valid ? find(&call.node->cards[index_of(device)], limits->folder, true) : NULL;
    if (!limit) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    snprintf(limit->folder, sizeof limit->folder, "%s", limits->folder);
    limit->hard_bytes = limits->hard_bytes;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryLimits_v1(nvmlDevice_t device, MemoryLimits *limits) {
    CARD_CALL(device, limits && limits->folder);
    const Limit *limit = find(call.card, limits->folder, false);
    limits->soft_bytes = 0;
    limits->hard_bytes = limit ? limit->hard_bytes : UINT64_MAX;
    return NVML_SUCCESS;
}
