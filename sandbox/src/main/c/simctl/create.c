#include "simctl/commands.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

// Memory, power limits and top clocks are as nvidia-smi reports them on real cards. Idle watts are estimates.
static const Model MODELS[] = {
    {"t4", "Tesla T4", 0x1eb8, 15360, 388, 10, 60, 70, 70, 300, 1590, 5001, false, false},
    {"a10g", "NVIDIA A10G", 0x2237, 23028, 435, 16, 100, 300, 300, 210, 1710, 6251, false, false},
    {"l40s", "NVIDIA L40S", 0x26b9, 46068, 609, 32, 100, 350, 350, 210, 2520, 9001, false, false},
    {"a100", "NVIDIA A100-SXM4-80GB", 0x20b2, 81920, 869, 60, 100, 500, 500, 210, 1410, 1593, true, true},
    {"h100", "NVIDIA H100 80GB HBM3", 0x2330, 81559, 479, 70, 200, 700, 700, 345, 1980, 2619, true, true},
    {"rtx3090", "NVIDIA GeForce RTX 3090", 0x2204, 24576, 316, 25, 100, 350, 375, 210, 2100, 9751, false, false},
    {"rtx4080super", "NVIDIA GeForce RTX 4080 SUPER", 0x2702, 16376, 434, 15, 150, 320, 400, 210, 3165, 11501, false,
     false},
};
static const Model *const MODELS_END = MODELS + sizeof MODELS / sizeof *MODELS;

void command_models(void) {
    for (const Model *model = MODELS; model < MODELS_END; model++) {
        puts(model->key);
    }
}

void command_create(int argc, char **argv) {
    if (argc != 4) {
        errx(2, "usage: berth-simctl create FILE NODE MODEL COUNT");
    }
    const char *name = argv[1];
    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")]) {
        errx(2, "'%s' is not a node name such as node-0", name);
    }
    const Model *model = MODELS;
    while (model < MODELS_END && strcasecmp(model->key, argv[2])) {
        model++;
    }
    if (model == MODELS_END) {
        errx(2, "unknown model '%s'; see berth-simctl models", argv[2]);
    }
    if (!node_create(argv[0], name, model, number_or_exit("COUNT", argv[3], 0, MAX_CARDS))) {
        err(1, "cannot create %s", argv[0]);
    }
}
