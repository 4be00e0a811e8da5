#include "hardware/memory.h"
#include "simctl/commands.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

static const char FAULTS[] = "error CALL CODE, hang CALL, xid NUMBER, ecc COUNT, lost, mig, leak, no-driver, reload, "
                             "driver-version VERSION, clear";

static bool is_call(const char *name) {
    static const char *const SUFFIXES[] = {"", "_v2", "_v3"};
    for (size_t i = 0; i < sizeof SUFFIXES / sizeof *SUFFIXES; i++) {
        char symbol[80];
        snprintf(symbol, sizeof symbol, "%s%s", name, SUFFIXES[i]);
        if (!strncmp(symbol, "nvml", 4) && dlsym(RTLD_DEFAULT, symbol)) {
            return true;
        }
    }
    return !strcmp(name, "all");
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

static bool break_card(Node *node, uint32_t index, int argc, char **argv) {
    Card *card = &node->cards[index];
    if (is(argc, argv, "xid", 1)) {
        Xid event = {index, number_or_exit("an XID", argv[1], 1, 999)};
        node->xids[node->xid_count++ % MAX_XIDS] = event;
    } else if (is(argc, argv, "ecc", 1)) {
        card->ecc_errors += number_or_exit("a count of errors", argv[1], 1, 1000000);
    } else if (is(argc, argv, "lost", 0)) {
        card->lost = true;
    } else if (is(argc, argv, "mig", 0)) {
        card->mig = true;
    } else if (is(argc, argv, "leak", 0)) {
        card_reap(card);
        card->leaking = true;
    } else if (is(argc, argv, "clear", 0)) {
        card->lost = card->mig = card->leaking = false;
        card->ecc_errors = 0;
    } else {
        return false;
    }
    return true;
}

static bool break_driver(Node *node, int argc, char **argv) {
    if (is(argc, argv, "no-driver", 0)) {
        node->no_driver = true;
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
    if (!inject(node, card, argc - first, argv + first)) {
        errx(2, "the faults are: %s. Those of the driver take no --gpu", FAULTS);
    }
    node_close(&file);
}
