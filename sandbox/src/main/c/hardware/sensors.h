// How load becomes utilisation, clock, power and energy. docs/sandbox.md states the model.
#pragma once

#include "hardware/node.h"

enum { CLOCK_STEP_MHZ = 15 };

typedef struct {
    const char *name;
    double busy;    // The share of time with a kernel running.
    double draw;    // The share of the watts between idle and the default limit, at the top clock.
    double clocked; // The share of a step's time that stretches as the clock falls.
    double cores;   // The CPU time of its loaders or its optimizer.
    double io_wait; // The share of time in which it waits for I/O.
    double linked;  // The share of time in which it talks to its peers.
} PhaseLoad;

extern const PhaseLoad PHASE_LOADS[PHASE_COUNT];

void sensors_reset(Sensors *sensors, const Model *model, uint64_t now_ns);
void sensors_advance(Card *card, const Model *model, uint64_t now_ns);
double sensors_average_w(const Sensors *sensors);
const PhaseLoad *context_load(const Context *context, uint64_t now_ns);

// How many times longer a step of this load takes than at the top clock.
double step_stretch(const PhaseLoad *load, const Model *model, uint32_t clock_mhz);

// The clock that the card's present load, locks and power limit leave it.
uint32_t card_clock_mhz(const Card *card, const Model *model);
