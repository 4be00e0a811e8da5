// Who holds a card's memory. Call these with the node locked.
#pragma once

#include "hardware/node.h"

// Frees the memory of processes that have ended, unless the card is set to leak.
void card_reap(Card *card);

// The same, but it spares the search of /proc while every process on the card is known to live.
void card_reap_quickly(NodeFile *file, Card *card);

// Lets others know cheaply that the calling process lives, for as long as it has this file open.
void show_life(NodeFile *file);

uint64_t card_used_mib(const Card *card);

// Whether the process has ended, or another has its PID.
bool has_ended(const Context *process);
// A context that has only the calling process's PID and start time.
Context own_identity(void);

// The calling process's context, or NULL.
Context *card_own_context(Card *card);

// Whether the compute mode lets the calling process use the card.
bool card_admits(Card *card, ContextKind kind);

// How much more the limit of the calling process's cgroup allows. It is the largest number if there is no limit.
uint64_t card_allowance_mib(Card *card);

// Counts memory that is about to be taken toward the card's peak, or counts a failure if it does not fit.
bool card_has_room(Card *card, const Model *model, uint64_t mib, bool new_context);

// Gives the calling process more memory, or counts a failure.
bool card_allocate(Card *card, const Model *model, ContextKind kind, uint64_t mib);
