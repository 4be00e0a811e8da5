#include "hardware/recovery.h"
#include "hardware/memory.h"

#include <fcntl.h>

enum { XID_CONTAINED_ERROR = 94 };

// The immediate actions of NVIDIA's XID catalog. A double-bit error (48) is taken to need a row remapping.
static RecoveryAction action_for(uint32_t xid) {
    switch (xid) {
    case 79:
    case 151:
        return NODE_REBOOT;
    case 46:
    case 62:
    case 64:
    case 95:
    case 110:
    case 119:
    case 120:
    case 136:
    case 140:
    case 143:
    case 155:
    case 156:
    case 158:
        return GPU_RESET;
    case 48:
        return DRAIN_AND_RESET;
    case 74:
        return DRAIN_P2P;
    default:
        return NO_ACTION;
    }
}

static RecoveryAction worse(RecoveryAction one, RecoveryAction other) {
    static const int SEVERITY[] = {[DRAIN_P2P] = 1, [DRAIN_AND_RESET] = 2, [GPU_RESET] = 3, [NODE_REBOOT] = 4};
    return SEVERITY[one] >= SEVERITY[other] ? one : other;
}

void card_raise_xid(Node *node, uint32_t index, uint32_t xid) {
    Card *card = &node->cards[index];
    node->xids[node->xid_count++ % MAX_XIDS] = (Xid){index, xid};
    card->xid_action = worse(card->xid_action, action_for(xid));
    card->last_xid = xid;
}

void card_add_ecc_errors(Card *card, uint64_t count) {
    card->ecc_errors += count;
    card->ecc_uncontained |= card->last_xid != XID_CONTAINED_ERROR;
}

RecoveryAction card_recovery_action(const Card *card) {
    return worse(card->xid_action, card->ecc_uncontained ? GPU_RESET : NO_ACTION);
}

// Each GPU has one byte of the file, on which its users hold a shared lock. The kernel drops a lock with its holder.
void open_card(NodeFile *file, uint32_t index) {
    fcntl(file->fd, F_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = index, .l_len = 1});
}

void close_cards(NodeFile *file) { fcntl(file->fd, F_SETLK, &(struct flock){.l_type = F_UNLCK, .l_len = MAX_CARDS}); }

uint32_t card_user(NodeFile *file, uint32_t index) {
    Card *card = &file->node->cards[index];
    card_reap(card);
    if (card->context_count) {
        return card->contexts[0].pid;
    }
    struct flock lock = {.l_type = F_WRLCK, .l_start = index, .l_len = 1};
    if (fcntl(file->fd, F_GETLK, &lock) || lock.l_type == F_UNLCK) {
        return 0;
    }
    return lock.l_pid > 0 ? (uint32_t)lock.l_pid : UINT32_MAX; // The kernel hides a PID of another namespace.
}
