// Locks other processes, and moves their memory off the cards and back. That takes no time and no host memory here.
#include "cuda/process.h"
#include "hardware/locked.h"
#include "hardware/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { FIRST_DRIVER = 570 };

typedef CUresult Step(Node *node, uint32_t pid, LockedProcess *locked, void *argument);

static const Rule *rule_for(const Node *node, const char *call) {
    for (uint32_t i = node->rule_count; i-- > 0;) {
        if (!strcmp(node->rules[i].call, call)) {
            return &node->rules[i];
        }
    }
    return NULL;
}

static CUresult run(const char *call, Step *step, int pid, void *argument) {
    LOCKED;
    NodeFile *file = process_node();
    REQUIRE(file->node, NOT_INITIALIZED);
    const Rule *rule;
    while ((rule = rule_for(node_lock(file), call)) && rule->hangs) {
        node_unlock(file);
        // The new name shows a test that the process has reached the call.
        prctl(PR_SET_NAME, "hanging");
        usleep(20000);
    }
    Node *node = file->node;
    CUresult result = rule                                        ? (CUresult)rule->code
                      : atoi(node->driver_version) < FIRST_DRIVER ? CUDA_ERROR_NOT_SUPPORTED
                                                                  : step(node, pid, find_locked(node, pid), argument);
    node_unlock(file);
    return result;
}

static Context *context_on(Card *card, uint32_t pid) {
    card_reap(card);
    for (Context *context = card->contexts; context < card->contexts + card->context_count; context++) {
        if (context->pid == pid && context->kind == COMPUTE) {
            return context;
        }
    }
    return NULL;
}

static Context *any_context(Node *node, uint32_t pid) {
    Context *found = NULL;
    for (uint32_t i = 0; !found && i < node->card_count; i++) {
        found = context_on(&node->cards[i], pid);
    }
    return found;
}

static CUresult get_state(Node *node, uint32_t pid, LockedProcess *locked, void *state) {
    REQUIRE(locked || any_context(node, pid), NOT_INITIALIZED);
    *(CUprocessState *)state = !locked                ? CU_PROCESS_STATE_RUNNING
                               : locked->checkpointed ? CU_PROCESS_STATE_CHECKPOINTED
                                                      : CU_PROCESS_STATE_LOCKED;
    return CUDA_SUCCESS;
}

static CUresult lock(Node *node, uint32_t pid, LockedProcess *locked, void *unused) {
    (void)unused;
    REQUIRE(!locked, ILLEGAL_STATE);
    Context *context = any_context(node, pid);
    REQUIRE(context, NOT_INITIALIZED);
    for (uint32_t i = node->locked_count; i-- > 0;) {
        if (!find_locked(node, node->locked[i].pid)) {
            remove_locked(node, &node->locked[i]);
        }
    }
    REQUIRE(node->locked_count < MAX_LOCKED, NOT_READY);
    node->locked[node->locked_count] = (LockedProcess){.pid = pid, .start_ticks = context->start_ticks};
    node->locked_count++;
    return CUDA_SUCCESS;
}

static CUresult checkpoint(Node *node, uint32_t pid, LockedProcess *locked, void *unused) {
    (void)unused;
    REQUIRE(locked && !locked->checkpointed, ILLEGAL_STATE);
    for (uint32_t i = 0; i < node->card_count; i++) {
        Context *context = context_on(&node->cards[i], pid);
        REQUIRE(!context || (!context->managed && !node->cards[i].lost), NOT_SUPPORTED);
    }
    for (uint32_t i = 0; i < node->card_count; i++) {
        Card *card = &node->cards[i];
        Context *context = context_on(card, pid);
        locked->saved[i] = context ? *context : (Context){0};
        if (context) {
            *context = card->contexts[card->context_count - 1];
            card->context_count--;
        }
    }
    locked->checkpointed = true;
    return CUDA_SUCCESS;
}

static CUresult restore(Node *node, uint32_t pid, LockedProcess *locked, void *unused) {
    (void)pid, (void)unused;
    REQUIRE(locked && locked->checkpointed, ILLEGAL_STATE);
    for (uint32_t i = 0; i < node->card_count; i++) {
        REQUIRE(!locked->saved[i].pid || !node->cards[i].lost, DEVICE_UNAVAILABLE);
        REQUIRE(!locked->saved[i].pid || card_has_room(&node->cards[i], &node->model, locked->saved[i].mib, true),
                OUT_OF_MEMORY);
    }
    for (uint32_t i = 0; i < node->card_count; i++) {
        if (locked->saved[i].pid) {
            node->cards[i].contexts[node->cards[i].context_count] = locked->saved[i];
            node->cards[i].context_count++;
        }
    }
    node->corrupt_restores += node->corrupts_restores;
    locked->checkpointed = false;
    return CUDA_SUCCESS;
}

static CUresult unlock(Node *node, uint32_t pid, LockedProcess *locked, void *unused) {
    (void)pid, (void)unused;
    REQUIRE(locked && !locked->checkpointed, ILLEGAL_STATE);
    remove_locked(node, locked);
    return CUDA_SUCCESS;
}

CUresult cuCheckpointProcessGetState(int pid, CUprocessState *state) { return run(__func__, get_state, pid, state); }

CUresult cuCheckpointProcessLock(int pid, CUcheckpointLockArgs *args) { return run(__func__, lock, pid, args); }

CUresult cuCheckpointProcessCheckpoint(int pid, CUcheckpointCheckpointArgs *args) {
    return run(__func__, checkpoint, pid, args);
}

CUresult cuCheckpointProcessRestore(int pid, CUcheckpointRestoreArgs *args) {
    return run(__func__, restore, pid, args);
}

CUresult cuCheckpointProcessUnlock(int pid, CUcheckpointUnlockArgs *args) { return run(__func__, unlock, pid, args); }
