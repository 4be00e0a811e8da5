#include "hardware/locked.h"
#include "hardware/memory.h"

#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

void remove_locked(Node *node, LockedProcess *process) {
    *process = node->locked[node->locked_count - 1];
    node->locked_count--;
    node->unlocks++;
    syscall(SYS_futex, &node->unlocks, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

LockedProcess *find_locked(Node *node, uint32_t pid) {
    for (LockedProcess *process = node->locked; process < node->locked + node->locked_count; process++) {
        if (process->pid == pid && !has_ended(&(Context){.pid = pid, .start_ticks = process->start_ticks})) {
            return process;
        }
    }
    return NULL;
}

Node *node_lock_when_running(NodeFile *file) {
    Node *node = node_lock(file);
    while (node->locked_count && find_locked(node, own_identity().pid)) {
        uint32_t unlocks = node->unlocks;
        node_unlock(file);
        syscall(SYS_futex, &node->unlocks, FUTEX_WAIT, unlocks, NULL, NULL, 0);
        node_lock(file);
    }
    return node;
}
