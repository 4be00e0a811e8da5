// The subcommands of berth-simctl. Each gets the arguments after its name, and exits with a message on bad ones.
#pragma once

#include "hardware/node.h"

void command_create(int argc, char **argv);
void command_models(void);
void command_smi(int argc, char **argv);
void command_fault(int argc, char **argv);

NodeFile open_or_exit(const char *path);
uint32_t number_or_exit(const char *what, const char *text, uint32_t min, uint32_t max);
