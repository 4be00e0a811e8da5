#include "hardware/memory.h"
#include "hardware/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PID_BITS 22

typedef enum { RUNNING, ENDED, UNREADABLE } Life;

static Life read_life(uint32_t pid, uint64_t *start_ticks) {
    char path[256], line[1024], state;
    snprintf(path, sizeof path, "%s/%u/stat", host_proc(), pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENOENT || errno == ESRCH ? ENDED : UNREADABLE;
    }
    ssize_t length = read(fd, line, sizeof line - 1);
    close(fd);
    line[length > 0 ? length : 0] = '\0';
    const char *after_name = strrchr(line, ')');
    const char *format = ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64;
    if (!after_name || sscanf(after_name, format, &state, start_ticks) != 2) {
        return ENDED;
    }
    return state == 'Z' || state == 'X' ? ENDED : RUNNING;
}

bool has_ended(const Context *context) {
    uint64_t start_ticks = 0;
    Life life = read_life(context->pid, &start_ticks);
    return life == ENDED || (life == RUNNING && start_ticks != context->start_ticks);
}

void card_reap(Card *card) {
    for (uint32_t i = card->context_count; i-- > 0 && !card->leaking;) {
        if (has_ended(&card->contexts[i])) {
            card->contexts[i] = card->contexts[card->context_count - 1];
            card->context_count--;
        }
    }
}

uint64_t card_used_mib(const Card *card) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < card->context_count; i++) {
        sum += card->contexts[i].mib;
    }
    return sum;
}

Context own_identity(void) {
    static Context self;
    if (self.pid != host_pid()) {
        self.pid = host_pid();
        read_life(self.pid, &self.start_ticks);
    }
    return self;
}

// A lock on one byte, far past the file's end, that the kernel drops with its holder.
static struct flock sign_of_life(const Context *process, short type) {
    return (struct flock){.l_type = type, .l_start = process->start_ticks << PID_BITS | process->pid, .l_len = 1};
}

void show_life(NodeFile *file) {
    Context self = own_identity();
    struct flock sign = sign_of_life(&self, F_RDLCK);
    fcntl(file->fd, F_SETLK, &sign);
}

void card_reap_quickly(NodeFile *file, Card *card) {
    for (uint32_t i = 0; i < card->context_count; i++) {
        struct flock sign = sign_of_life(&card->contexts[i], F_WRLCK);
        if (fcntl(file->fd, F_GETLK, &sign) || sign.l_type == F_UNLCK) {
            card_reap(card);
            return;
        }
    }
}

Context *card_own_context(Card *card) {
    Context self = own_identity();
    for (uint32_t i = 0; i < card->context_count; i++) {
        if (card->contexts[i].pid == self.pid && card->contexts[i].start_ticks == self.start_ticks) {
            return &card->contexts[i];
        }
    }
    return NULL;
}

bool card_admits(Card *card, ContextKind kind) {
    if (card->compute_mode == DEFAULT_MODE || kind != COMPUTE || card_own_context(card)) {
        return true;
    }
    card_reap(card);
    for (uint32_t i = 0; i < card->context_count; i++) {
        if (card->contexts[i].kind != GRAPHICS) {
            return false;
        }
    }
    return card->compute_mode == EXCLUSIVE_PROCESS;
}

static uint32_t own_limit(const Card *card) {
    const char *cgroup = getenv("BERTH_SIM_CGROUP");
    for (uint32_t i = 0; cgroup && i < MAX_LIMITS; i++) {
        const char *name = strrchr(card->limits[i].folder, '/');
        if (name && strstr(cgroup, name)) {
            return i + 1;
        }
    }
    return 0;
}

uint64_t card_allowance_mib(Card *card) {
    uint32_t limit = own_limit(card);
    if (!limit) {
        return UINT64_MAX;
    }
    card_reap(card);
    uint64_t used = 0, hard = card->limits[limit - 1].hard_bytes / MIB;
    for (uint32_t i = 0; i < card->context_count; i++) {
        used += card->contexts[i].limit == limit ? card->contexts[i].mib : 0;
    }
    return used < hard ? hard - used : 0;
}

bool card_has_room(Card *card, const Model *model, uint64_t mib, bool new_context) {
    card_reap(card);
    uint64_t used = card_used_mib(card) + mib;
    if (used > model->total_mib - model->reserved_mib || (new_context && card->context_count == MAX_CONTEXTS)) {
        card->failed_allocations++;
        return false;
    }
    card->peak_mib = used > card->peak_mib ? used : card->peak_mib;
    return true;
}

bool card_allocate(Card *card, const Model *model, ContextKind kind, uint64_t mib) {
    if (!card_has_room(card, model, mib, !card_own_context(card))) {
        return false;
    }
    Context *context = card_own_context(card);
    if (!context) {
        context = &card->contexts[card->context_count];
        *context = own_identity();
        context->kind = kind;
        context->limit = own_limit(card);
        card->context_count++;
    }
    context->mib += mib;
    return true;
}
