// The processes that are locked or checkpointed.
#pragma once

#include "hardware/node.h"

// Returns NULL for a process that is running. Call it with the node locked.
LockedProcess *find_locked(Node *node, uint32_t pid);

// Locks the node as node_lock does, but first waits for as long as the calling process is locked.
Node *node_lock_when_running(NodeFile *file);

// Lets the process go on. Call it with the node locked.
void remove_locked(Node *node, LockedProcess *process);
