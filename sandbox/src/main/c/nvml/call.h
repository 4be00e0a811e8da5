// What every NVML call does first: lock the node, check the driver, and play any injected fault.
#pragma once

#include "hardware/node.h"

#include <nvml.h>

typedef struct {
    nvmlReturn_t status;
    Node *node; // Locked while it is not NULL.
    Card *card;
} Call;

Call call_on_node(const char *name);
Call call_on_card(const char *name, nvmlDevice_t device);
void call_end(Call *call);

// Frees the memory of the card's processes that have ended.
void call_reap(Call *call);

// Keeps the card from being reset. The node must be locked.
void call_open_card(uint32_t index);

// Declares `call`, which unlocks as it goes out of scope, and returns early unless the call may go ahead.
#define BEGIN(start, arguments_are_valid)                                                                              \
    __attribute__((cleanup(call_end))) Call call = start;                                                              \
    if (call.status != NVML_SUCCESS) {                                                                                 \
        return call.status;                                                                                            \
    }                                                                                                                  \
    if (!(arguments_are_valid)) {                                                                                      \
        return NVML_ERROR_INVALID_ARGUMENT;                                                                            \
    }
#define NODE_CALL(valid) BEGIN(call_on_node(__func__), valid)
#define CARD_CALL(device, valid) BEGIN(call_on_card(__func__, device), valid)

static inline nvmlDevice_t handle_of(uint32_t index) { return (nvmlDevice_t)((uintptr_t)index + 1); }
static inline uintptr_t index_of(nvmlDevice_t device) { return (uintptr_t)device - 1; }

// NVML's protocol for lists: *count goes in as the room, and comes out as the need.
nvmlReturn_t claim_room(unsigned int *count, const void *list, unsigned int needed);
