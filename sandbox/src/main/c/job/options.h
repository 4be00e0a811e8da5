#pragma once

#include "hardware/node.h"

enum { MAX_SPELLS = 32 };

typedef struct {
    Phase phase;
    uint64_t length_ns;
} Spell;

typedef struct {
    uint64_t vram_mib, grow_mib, steps, step_ns, checkpoint_ns;
    const char *state, *record;
    char checkpoint_file[32];
    bool exit_on_checkpoint, ignore_term, ignore_oom, trace, managed;
    ContextKind kind;
    Spell spells[MAX_SPELLS];
    int spell_count;
} Options;

// Exits with status 2 on a bad command line.
Options parse_options(int argc, char **argv);
