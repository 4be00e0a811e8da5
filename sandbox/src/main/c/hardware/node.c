#include "hardware/node.h"
#include "hardware/sensors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const uint64_t MAGIC = 0x4245525448000000ULL + sizeof(Node);

uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static unsigned long long stir(unsigned long long hash, const char *text) {
    for (; *text; text++) {
        hash = (hash ^ (unsigned char)*text) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
    }
    return hash;
}

static void name_card(Card *card, const char *node, uint32_t index) {
    unsigned long long high = stir(stir(index + 1, "card"), node), low = stir(high, node);
    snprintf(card->uuid, sizeof card->uuid, "GPU-%08llx-%04llx-%04llx-%04llx-%012llx", high >> 32,
             (high >> 16) & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffffULL);
    card->bus = 0x1a + 0xb * index;
}

void card_reset(Card *card, const Model *model) {
    card->clock_floor_mhz = model->min_mhz;
    card->clock_ceiling_mhz = model->max_mhz;
    card->power_limit_mw = model->default_w * 1000;
    card->persistent = false;
    card->ecc_errors = 0;
    card->ecc_uncontained = false;
    card->compute_mode = DEFAULT_MODE;
    sensors_reset(&card->sensors, model, monotonic_ns());
}

static bool map(NodeFile *file) {
    void *memory = mmap(NULL, sizeof(Node), PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    file->node = memory == MAP_FAILED ? NULL : memory;
    return file->node;
}

bool node_create(const char *path, const char *name, const Model *model, uint32_t cards) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    NodeFile file = {.fd = open(draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644)};
    if (file.fd < 0 || ftruncate(file.fd, sizeof(Node)) || !map(&file)) {
        return false;
    }
    Node *node = file.node;
    node->magic = MAGIC;
    node->model = *model;
    node->card_count = cards;
    node->group_count = 1;
    snprintf(node->name, sizeof node->name, "%s", name);
    snprintf(node->driver_version, sizeof node->driver_version, "580.82.07");
    for (uint32_t i = 0; i < cards; i++) {
        name_card(&node->cards[i], name, i);
        node->cards[i].nvlink_group = model->has_nvlink; // An NVSwitch joins them all.
        card_reset(&node->cards[i], model);
    }
    node_close(&file);
    return rename(draft, path) == 0;
}

bool node_open(NodeFile *file, const char *path) {
    *file = (NodeFile){.fd = open(path, O_RDWR | O_CLOEXEC)};
    if (file->fd < 0) {
        return false;
    }
    struct stat status;
    if (fstat(file->fd, &status) || status.st_size != sizeof(Node) || !map(file) || file->node->magic != MAGIC) {
        node_close(file);
        errno = EMEDIUMTYPE;
        return false;
    }
    return true;
}

void node_close(NodeFile *file) {
    if (file->node) {
        munmap(file->node, sizeof(Node));
    }
    close(file->fd);
    file->node = NULL;
}

// The kernel drops a file lock with its holder, so kill -9 cannot wedge a node.
Node *node_lock(NodeFile *file) {
    while (flock(file->fd, LOCK_EX) && errno == EINTR) {
    }
    uint64_t now = monotonic_ns();
    for (uint32_t i = 0; i < file->node->card_count; i++) {
        sensors_advance(&file->node->cards[i], &file->node->model, now);
    }
    return file->node;
}

void node_unlock(NodeFile *file) { flock(file->fd, LOCK_UN); }
