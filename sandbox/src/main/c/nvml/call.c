#include "nvml/call.h"
#include "hardware/memory.h"
#include "hardware/recovery.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static NodeFile file;
static uint32_t open_inits, driver_loads_at_init;
static bool is_open[MAX_CARDS];

// A rule without a version suffix covers every version of the call.
static bool names(const Rule *rule, const char *call) {
    size_t length = strlen(rule->call);
    return !strcmp(rule->call, "all") ||
           (!strncmp(call, rule->call, length) && (!call[length] || !strncmp(call + length, "_v", 2)));
}

static const Rule *newest_rule(const Node *node, const char *call, uintptr_t card) {
    for (uint32_t i = node->rule_count; i-- > 0;) {
        const Rule *rule = &node->rules[i];
        if ((rule->card == EVERY_CARD || rule->card == card) && names(rule, call)) {
            return rule;
        }
    }
    return NULL;
}

void call_end(Call *call) {
    if (call->node) {
        node_unlock(&file);
        pthread_mutex_unlock(&mutex);
        call->node = NULL;
    }
}

void call_reap(Call *call) { card_reap_quickly(&file, call->card); }

// As in NVML, a GPU stays open from the first request for its handle until the last shutdown.
void call_open_card(uint32_t index) {
    if (!is_open[index]) {
        open_card(&file, index);
        is_open[index] = true;
    }
}

// A hanging call holds no lock, so that other threads, and whoever clears the fault, get through.
static Call enter(const char *name, uintptr_t card) {
    for (;; usleep(20000)) {
        pthread_mutex_lock(&mutex);
        if (!file.node) {
            pthread_mutex_unlock(&mutex);
            return (Call){.status = NVML_ERROR_UNINITIALIZED};
        }
        Call call = {.node = node_lock(&file)};
        const Rule *rule = newest_rule(call.node, name, card);
        if (!rule || !rule->hangs) {
            call.status = rule ? rule->code : NVML_SUCCESS;
            return call;
        }
        call_end(&call);
    }
}

static Call enter_initialized(const char *name, uintptr_t card) {
    Call call = enter(name, card);
    if (call.node && (!open_inits || driver_loads_at_init != call.node->driver_loads)) {
        call.status = NVML_ERROR_UNINITIALIZED;
    } else if (call.node && call.node->no_driver) {
        call.status = NVML_ERROR_DRIVER_NOT_LOADED;
    }
    return call;
}

Call call_on_node(const char *name) { return enter_initialized(name, EVERY_CARD); }

Call call_on_card(const char *name, nvmlDevice_t device) {
    Call call = enter_initialized(name, index_of(device));
    if (call.status == NVML_SUCCESS && index_of(device) >= call.node->card_count) {
        call.status = NVML_ERROR_INVALID_ARGUMENT;
    } else if (call.status == NVML_SUCCESS) {
        call.card = &call.node->cards[index_of(device)];
        call.card->setter_calls += strstr(name, "DeviceSet") || strstr(name, "DeviceReset");
        call.status = call.card->lost ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
    }
    return call;
}

nvmlReturn_t claim_room(unsigned int *count, const void *list, unsigned int needed) {
    unsigned int room = *count;
    *count = needed;
    if (room < needed) {
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    return needed && !list ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}

// The variable is read at every init, so one process can test against several nodes in turn.
static bool reopen(void) {
    const char *path = getenv("BERTH_SIM_NODE");
    NodeFile fresh;
    if (!path || !node_open(&fresh, path)) {
        return false;
    }
    pthread_mutex_lock(&mutex);
    if (file.node) {
        node_close(&file);
    }
    file = fresh;
    for (uint32_t i = 0; i < MAX_CARDS; i++) {
        if (is_open[i]) {
            open_card(&file, i); // Closing the old descriptor has dropped the locks.
        }
    }
    pthread_mutex_unlock(&mutex);
    return true;
}

nvmlReturn_t nvmlInit_v2(void) {
    if (!reopen()) {
        return NVML_ERROR_DRIVER_NOT_LOADED;
    }
    BEGIN(enter(__func__, EVERY_CARD), true);
    if (call.node->no_driver) {
        return NVML_ERROR_DRIVER_NOT_LOADED;
    }
    open_inits = driver_loads_at_init == call.node->driver_loads ? open_inits + 1 : 1;
    driver_loads_at_init = call.node->driver_loads;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned int flags) {
    (void)flags;
    return nvmlInit_v2();
}

nvmlReturn_t nvmlShutdown(void) {
    __attribute__((cleanup(call_end))) Call call = call_on_node(__func__);
    if (call.node && open_inits && --open_inits == 0) {
        close_cards(&file);
        memset(is_open, 0, sizeof is_open);
    }
    return call.status;
}
