#include "job/gpus.h"
#include "hardware/locked.h"
#include "hardware/memory.h"
#include "hardware/sensors.h"
#include "job/files.h"
#include "job/record.h"

#include <cuda.h>
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static NodeFile file;
static bool visible[MAX_CARDS];
static uint64_t clock_changes_seen[MAX_CARDS];
static const uint64_t CLOCK_CHANGE_NS = 200 * MS;

static void make_visible(const char *device) {
    const char *equals = strrchr(device, '='), *name = equals ? equals + 1 : device;
    bool found = false;
    for (uint32_t i = 0; i < file.node->card_count; i++) {
        char index[12];
        snprintf(index, sizeof index, "%u", i);
        if (!strcmp(name, "all") || !strcmp(name, index) || !strcmp(name, file.node->cards[i].uuid)) {
            visible[i] = found = true;
            clock_changes_seen[i] = file.node->cards[i].clock_changes;
        }
    }
    if (!found) {
        errx(1, "%s has no GPU '%s'", file.node->name, device);
    }
}

static bool names_none(const char *devices) {
    return !devices || !*devices || !strcmp(devices, "void") || !strcmp(devices, "none");
}

bool gpus_open(void) {
    const char *devices = getenv("NVIDIA_VISIBLE_DEVICES"), *path = getenv("BERTH_SIM_NODE");
    devices = names_none(devices) ? getenv("BERTH_SIM_DEVICES") : devices;
    if (names_none(devices)) {
        return false;
    }
    if (!path) {
        errx(1, "BERTH_SIM_NODE is not set; run this in a sandbox's pod, or through berth-sandbox exec");
    }
    if (!node_open(&file, path)) {
        err(1, "cannot open %s", path);
    }
    char *copy = strdup(devices), *rest = copy;
    while (rest) {
        make_visible(strsep(&rest, ","));
    }
    free(copy);
    setenv("BERTH_SIM_DEVICES", devices, true);
    lay_proc_entry();
    show_life(&file);
    return true;
}

const char *gpus_uuids(void) {
    static char uuids[MAX_CARDS * (sizeof file.node->cards->uuid + 1)];
    for (int i = 0, length = 0; i < MAX_CARDS; i++) {
        length += visible[i] ? sprintf(uuids + length, "%s%s", length ? "," : "", file.node->cards[i].uuid) : 0;
    }
    return *uuids ? uuids : "-";
}

static void record_holders(const Card *card, uint64_t asked_mib) {
    char holders[MAX_CONTEXTS * 24] = "";
    for (uint32_t i = 0, length = 0; i < card->context_count; i++) {
        const Context *holder = &card->contexts[i];
        length += holder->mib ? sprintf(holders + length, " %u=%u", holder->pid, (uint32_t)holder->mib) : 0;
    }
    record("no-memory %s %" PRIu64 "%s", card->uuid, asked_mib, holders);
}

// Ends the job if the card cannot be used at all. Returns how many allocations the card has failed so far.
static uint64_t check_card(uint32_t index, ContextKind kind) {
    Node *node = node_lock(&file);
    Card *card = &node->cards[index];
    bool answers = !node->no_driver && !card->lost, admits = card_admits(card, kind);
    uint64_t failures = card->failed_allocations;
    node_unlock(&file);
    if (!answers) {
        record("no-gpu %s", card->uuid);
        errx(1, "GPU %u does not answer", index);
    }
    if (!admits) {
        errx(1, "GPU %u is busy or unavailable in its compute mode", index);
    }
    return failures;
}

// Allocates through the driver's API, as a real job does, so that a cap applies.
static bool allocate_by_cuda(CUdevice device, bool managed, uint64_t mib, size_t *free_bytes) {
    CUcontext context;
    CUdeviceptr memory;
    bool granted = !cuInit(0) && !cuDevicePrimaryCtxRetain(&context, device) && !cuCtxSetCurrent(context) &&
                   (!mib || !(managed ? cuMemAllocManaged(&memory, mib * MIB, CU_MEM_ATTACH_GLOBAL)
                                      : cuMemAlloc(&memory, mib * MIB)));
    if (!granted) {
        cuMemGetInfo(free_bytes, NULL);
    }
    return granted;
}

static bool allocate_directly(uint32_t index, ContextKind kind, uint64_t mib, size_t *free_bytes) {
    Node *node = node_lock(&file);
    bool granted = card_allocate(&node->cards[index], &node->model, kind, mib);
    *free_bytes = (node->model.total_mib - node->model.reserved_mib - card_used_mib(&node->cards[index])) * MIB;
    node_unlock(&file);
    return granted;
}

bool gpus_allocate(ContextKind kind, bool managed, uint64_t mib) {
    CUdevice device = 0;
    for (uint32_t i = 0; i < file.node->card_count; i++) {
        if (!visible[i]) {
            continue;
        }
        uint64_t failures = check_card(i, kind);
        size_t free_bytes = 0;
        if (kind == COMPUTE ? !allocate_by_cuda(device++, managed, mib, &free_bytes)
                            : !allocate_directly(i, kind, mib, &free_bytes)) {
            if (check_card(i, kind) > failures) {
                record_holders(&node_lock(&file)->cards[i], mib);
                node_unlock(&file);
            }
            warnx("out of memory on GPU %u: asked for %" PRIu64 " MiB, and %llu MiB is free", i, mib, free_bytes / MIB);
            return false;
        }
    }
    return true;
}

void gpus_wait(Phase phase) {
    if (phase != IDLE && file.node && file.node->locked_count) {
        bool locked = find_locked(node_lock(&file), own_identity().pid);
        node_unlock(&file);
        if (locked) {
            node_lock_when_running(&file);
            node_unlock(&file);
            record("thawed");
        }
    }
}

Pace gpus_run(Phase phase) {
    Pace pace = {.stretch = 1};
    if (!file.node) {
        return pace;
    }
    Node *node = node_lock(&file);
    for (uint32_t i = 0; i < node->card_count; i++) {
        Card *card = &node->cards[i];
        Context *context = card_own_context(card);
        if (context) {
            context->phase = phase;
            context->phase_until_ns = card->sensors.now_ns + 1500 * MS;
            const PhaseLoad *load = &PHASE_LOADS[phase];
            pace.stretch = fmax(pace.stretch, step_stretch(load, &node->model, card_clock_mhz(card, &node->model)));
            if (load->clocked > 0 && card->clock_changes != clock_changes_seen[i]) {
                pace.held_ns = CLOCK_CHANGE_NS;
            }
            clock_changes_seen[i] = card->clock_changes;
        }
    }
    node_unlock(&file);
    return pace;
}
