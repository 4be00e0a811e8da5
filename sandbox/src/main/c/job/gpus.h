// The job's view of its cards. A GPU that does not answer ends the job.
#pragma once

#include "hardware/node.h"

// Opens the cards in NVIDIA_VISIBLE_DEVICES, or else those that CDI has given the container, and says whether there are
// any.
bool gpus_open(void);

// Their UUIDs, separated by commas, or "-" if there are none.
const char *gpus_uuids(void);
// Returns false, after it has said why, if the memory was refused.
bool gpus_allocate(ContextKind kind, bool managed, uint64_t mib);

// Waits for as long as the process is locked, as any call to the driver does. An idle job makes no such call.
void gpus_wait(Phase phase);

typedef struct {
    double stretch;   // How many times longer the cards' clocks make a step.
    uint64_t held_ns; // How long changes of clock have held the work up since the last call.
} Pace;

// Loads the cards for a little over a second.
Pace gpus_run(Phase phase);
