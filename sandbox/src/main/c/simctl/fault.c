#include "hardware/memory.h"
#include "hardware/recovery.h"
#include "simctl/commands.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char FAULTS[] = "error CALL CODE, hang CALL, xid NUMBER, ecc COUNT, lost, mig, leak, compute-mode MODE, "
                             "lock-clocks MIN MAX, power-limit WATTS, no-driver, reload, driver-version VERSION, "
                             "context-size MIB, corrupt-restores, nvlink GPUS, pcie-switch GPUS, reset, clear";

static bool is_call(const char *name) {
    static const char *const SUFFIXES[] = {"", "_v2", "_v3"};
    for (size_t i = 0; i < sizeof SUFFIXES / sizeof *SUFFIXES; i++) {
        char symbol[80];
        snprintf(symbol, sizeof symbol, "%s%s", name, SUFFIXES[i]);
        if (!strncmp(symbol, "nvml", 4) && dlsym(RTLD_DEFAULT, symbol)) {
            return true;
        }
    }
    static const char *const OTHERS[] = {"all",
                                         "cuCheckpointProcessGetState",
                                         "cuCheckpointProcessLock",
                                         "cuCheckpointProcessCheckpoint",
                                         "cuCheckpointProcessRestore",
                                         "cuCheckpointProcessUnlock"};
    for (size_t i = 0; i < sizeof OTHERS / sizeof *OTHERS; i++) {
        if (!strcmp(name, OTHERS[i])) {
            return true;
        }
    }
    return false;
}

static void add_rule(Node *node, const char *call, Rule rule) {
    if (!is_call(call)) {
        errx(2, "'%s' is neither 'all' nor a simulated call such as nvmlDeviceGetMemoryInfo", call);
    }
    if (node->rule_count == MAX_RULES) {
        errx(1, "a node holds at most %d faults on calls; clear them first", MAX_RULES);
    }
    snprintf(rule.call, sizeof rule.call, "%s", call);
    node->rules[node->rule_count++] = rule;
}

static void clear_rules(Node *node, uint32_t card) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < node->rule_count; i++) {
        if (card != EVERY_CARD && node->rules[i].card != card) {
            node->rules[kept++] = node->rules[i];
        }
    }
    node->rule_count = kept;
}

static bool is(int argc, char **argv, const char *fault, int arguments) {
    return !strcmp(argv[0], fault) && argc == arguments + 1;
}

static ComputeMode compute_mode_or_exit(const char *name) {
    static const char *const NAMES[] = {
        [DEFAULT_MODE] = "DEFAULT", [PROHIBITED] = "PROHIBITED", [EXCLUSIVE_PROCESS] = "EXCLUSIVE_PROCESS"};
    for (size_t mode = 0; mode < sizeof NAMES / sizeof *NAMES; mode++) {
        if (NAMES[mode] && !strcasecmp(name, NAMES[mode])) {
            return mode;
        }
    }
    errx(2, "'%s' is not one of DEFAULT, EXCLUSIVE_PROCESS and PROHIBITED", name);
}

// What an administrator would set with nvidia-smi.
static bool configure_card(Card *card, const Model *model, int argc, char **argv) {
    if (is(argc, argv, "compute-mode", 1)) {
        card->compute_mode = compute_mode_or_exit(argv[1]);
    } else if (is(argc, argv, "lock-clocks", 2)) {
        uint32_t floor_mhz = number_or_exit("MIN", argv[1], model->min_mhz, model->max_mhz);
        card->clock_ceiling_mhz = number_or_exit("MAX", argv[2], floor_mhz, model->max_mhz);
        card->clock_floor_mhz = floor_mhz;
    } else if (is(argc, argv, "power-limit", 1)) {
        card->power_limit_mw = 1000 * number_or_exit("WATTS", argv[1], model->min_w, model->max_w);
    } else {
        return false;
    }
    return true;
}

// As with nvidia-smi --gpu-reset, no GPU is reset if one of those named is in use.
static void reset_cards(NodeFile *file, uint32_t which) {
    Node *node = file->node;
    uint32_t first = which == EVERY_CARD ? 0 : which, end = which == EVERY_CARD ? node->card_count : which + 1;
    for (uint32_t i = first; i < end; i++) {
        uint32_t pid = card_user(file, i);
        if (pid) {
            errx(1, "GPU %u cannot be reset: it is in use by process %u", i, pid);
        }
    }
    for (Card *card = &node->cards[first]; card < &node->cards[end]; card++) {
        card_reset(card, &node->model);
        card->xid_action = NO_ACTION;
        card->last_xid = 0;
    }
}

static bool break_card(Node *node, uint32_t index, int argc, char **argv) {
    Card *card = &node->cards[index];
    if (is(argc, argv, "xid", 1)) {
        card_raise_xid(node, index, number_or_exit("an XID", argv[1], 1, 999));
    } else if (is(argc, argv, "ecc", 1)) {
        card_add_ecc_errors(card, number_or_exit("a count of errors", argv[1], 1, 1000000));
    } else if (is(argc, argv, "lost", 0)) {
        card->lost = true;
    } else if (is(argc, argv, "mig", 0)) {
        card->mig = true;
    } else if (is(argc, argv, "leak", 0)) {
        card_reap(card);
        card->leaking = true;
    } else if (is(argc, argv, "clear", 0)) {
        card->lost = card->mig = card->leaking = card->ecc_uncontained = false;
        card->ecc_errors = 0;
    } else {
        return configure_card(card, &node->model, argc, argv);
    }
    return true;
}

// The cards in the list, such as 0,1, leave their groups and form a new one.
static void connect_cards(Node *node, char *list, bool nvlink) {
    uint32_t members = 0;
    for (const char *index; (index = strsep(&list, ","));) {
        members |= 1U << number_or_exit("a GPU's index", index, 0, node->card_count ? node->card_count - 1 : 0);
    }
    node->group_count++;
    for (uint32_t i = 0; i < node->card_count; i++) {
        if (members >> i & 1) {
            *(nvlink ? &node->cards[i].nvlink_group : &node->cards[i].pcie_switch) = node->group_count;
        }
    }
}

static bool break_driver(Node *node, int argc, char **argv) {
    if (is(argc, argv, "nvlink", 1) || is(argc, argv, "pcie-switch", 1)) {
        connect_cards(node, argv[1], !strcmp(argv[0], "nvlink"));
    } else if (is(argc, argv, "no-driver", 0)) {
        node->no_driver = true;
    } else if (is(argc, argv, "corrupt-restores", 0)) {
        node->corrupts_restores = true;
    } else if (is(argc, argv, "context-size", 1)) {
        node->context_mib = strtoul(argv[1], NULL, 10);
    } else if (is(argc, argv, "driver-version", 1)) {
        snprintf(node->driver_version, sizeof node->driver_version, "%s", argv[1]);
    } else if (is(argc, argv, "reload", 0)) {
        node->no_driver = false;
        node->driver_loads++;
        for (uint32_t i = 0; i < node->card_count; i++) {
            card_reset(&node->cards[i], &node->model);
        }
    } else {
        return false;
    }
    return true;
}

static bool inject(Node *node, uint32_t card, int argc, char **argv) {
    if (is(argc, argv, "error", 2)) {
        add_rule(node, argv[1], (Rule){.card = card, .code = number_or_exit("a return code", argv[2], 1, 999)});
        return true;
    }
    if (is(argc, argv, "hang", 1)) {
        add_rule(node, argv[1], (Rule){.card = card, .hangs = true});
        return true;
    }
    bool known = card == EVERY_CARD && break_driver(node, argc, argv);
    if (is(argc, argv, "clear", 0)) {
        clear_rules(node, card);
        node->no_driver &= card != EVERY_CARD;
        node->corrupts_restores &= card != EVERY_CARD;
        known = true;
    }
    for (uint32_t i = 0; i < node->card_count; i++) {
        if (card == EVERY_CARD || card == i) {
            known |= break_card(node, i, argc, argv);
        }
    }
    return known;
}

void command_fault(int argc, char **argv) {
    bool one_card = argc > 2 && !strcmp(argv[1], "--gpu");
    int first = one_card ? 3 : 1;
    if (argc <= first) {
        errx(2, "name a file and one of: %s", FAULTS);
    }
    NodeFile file = open_or_exit(argv[0]);
    Node *node = node_lock(&file);
    uint32_t card = one_card ? number_or_exit("--gpu", argv[2], 0, MAX_CARDS - 1) : EVERY_CARD;
    if (one_card && card >= node->card_count) {
        errx(2, "%s has no GPU %u; it has %u, counted from 0", node->name, card, node->card_count);
    }
    if (is(argc - first, argv + first, "reset", 0)) {
        reset_cards(&file, card);
    } else if (!inject(node, card, argc - first, argv + first)) {
        errx(2, "the faults are: %s. Those of the driver take no --gpu", FAULTS);
    }
    node_close(&file);
}
