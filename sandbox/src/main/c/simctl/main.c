// berth-simctl: creates a node's simulated hardware, shows it, and breaks it.
#include "simctl/commands.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] = "Usage: berth-simctl create FILE NODE MODEL COUNT\n"
                            "       berth-simctl models\n"
                            "       berth-simctl smi FILE...\n"
                            "       berth-simctl fault FILE [--gpu INDEX] FAULT [ARGUMENT...]\n";

NodeFile open_or_exit(const char *path) {
    NodeFile file;
    if (!node_open(&file, path)) {
        err(1, "cannot open %s", path);
    }
    return file;
}

uint32_t number_or_exit(const char *what, const char *text, uint32_t min, uint32_t max) {
    char *end;
    long long value = strtoll(text, &end, 10);
    if (!*text || *end || value < min || value > max) {
        errx(2, "%s must be a number from %u to %u, not '%s'", what, min, max, text);
    }
    return value;
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (!strcmp(command, "create")) {
        command_create(argc - 2, argv + 2);
    } else if (!strcmp(command, "models")) {
        command_models();
    } else if (!strcmp(command, "smi")) {
        command_smi(argc - 2, argv + 2);
    } else if (!strcmp(command, "fault")) {
        command_fault(argc - 2, argv + 2);
    } else {
        bool asked = !strcmp(command, "--help");
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    return 0;
}
