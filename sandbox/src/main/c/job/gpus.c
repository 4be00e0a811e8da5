#include "job/gpus.h"
#include "hardware/memory.h"
#include "hardware/sensors.h"
#include "job/files.h"
#include "job/record.h"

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

bool gpus_open(void) {
    const char *devices = getenv("NVIDIA_VISIBLE_DEVICES"), *path = getenv("BERTH_SIM_NODE");
    if (!devices || !*devices || !strcmp(devices, "void") || !strcmp(devices, "none")) {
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
    lay_proc_entry();
    show_life(&file);
    return true;
}

static void record_holders(const Card *card, uint64_t asked_mib) {
    char holders[MAX_CONTEXTS * 24] = "";
    for (uint32_t i = 0, length = 0; i < card->context_count; i++) {
        const Context *holder = &card->contexts[i];
        length += sprintf(holders + length, " %u=%u", holder->pid, (uint32_t)holder->mib);
    }
    record("no-memory %s %" PRIu64 "%s", card->uuid, asked_mib, holders);
}

void gpus_allocate(ContextKind kind, uint64_t mib) {
    Node *node = node_lock(&file);
    for (uint32_t i = 0; i < node->card_count; i++) {
        Card *card = &node->cards[i];
        if (visible[i] && (node->no_driver || card->lost)) {
            record("no-gpu %s", card->uuid);
            node_unlock(&file);
            errx(1, "GPU %u does not answer", i);
        }
        if (visible[i] && !card_admits(card, kind)) {
            node_unlock(&file);
            errx(1, "GPU %u is busy or unavailable in its compute mode", i);
        }
        if (visible[i] && !card_allocate(card, &node->model, kind, mib)) {
            uint64_t free_mib = node->model.total_mib - node->model.reserved_mib - card_used_mib(card);
            record_holders(card, mib);
            node_unlock(&file);
            errx(1, "out of memory on GPU %u: asked for %" PRIu64 " MiB, and %" PRIu64 " MiB is free", i, mib,
                 free_mib);
        }
    }
    node_unlock(&file);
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
