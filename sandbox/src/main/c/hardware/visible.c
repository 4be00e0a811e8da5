#include "hardware/visible.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool card_is_named_by(const char *variable, const Node *node, uint32_t card) {
    const char *devices = getenv(variable);
    if (!devices) {
        return true;
    }
    char index[12], *copy = strdup(devices), *rest = copy;
    snprintf(index, sizeof index, "%u", card);
    bool found = false;
    while (rest && !found) {
        const char *device = strsep(&rest, ","), *equals = strrchr(device, '='), *name = equals ? equals + 1 : device;
        found = !strcmp(name, "all") || !strcmp(name, index) || !strcmp(name, node->cards[card].uuid);
    }
    free(copy);
    return found;
}
