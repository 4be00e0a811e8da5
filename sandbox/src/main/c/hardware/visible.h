#pragma once

#include "hardware/node.h"

// Whether the variable names the card, by its index, its UUID, a CDI name or "all". An unset variable names every card.
bool card_is_named_by(const char *variable, const Node *node, uint32_t card);
