// What a GPU needs after a fault, and who keeps it from being reset. Call these with the node locked.
#pragma once

#include "hardware/node.h"

void card_raise_xid(Node *node, uint32_t index, uint32_t xid);
void card_add_ecc_errors(Card *card, uint64_t count);
RecoveryAction card_recovery_action(const Card *card);

// Marks the GPU as open in the calling process, until that calls close_cards, closes the file or ends.
void open_card(NodeFile *file, uint32_t index);
void close_cards(NodeFile *file);

// The PID of another process that has the GPU open or holds memory on it, or 0.
uint32_t card_user(NodeFile *file, uint32_t index);
