#include "hardware/memory.h"
#include "hardware/sensors.h"
#include "simctl/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_card(const Node *node, uint32_t index) {
    const Card *card = &node->cards[index];
    printf("  {\"node\": \"%s\", \"index\": %u, \"uuid\": \"%s\", ", node->name, index, card->uuid);
    printf("\"model\": \"%s\", \"busId\": \"0000:%02x:00.0\", ", node->model.name, card->bus);
    printf("\"totalMiB\": %u, \"reservedMiB\": %u, ", node->model.total_mib, node->model.reserved_mib);
    printf("\"usedMiB\": %" PRIu64 ", \"peakUsedMiB\": %" PRIu64 ", ", card_used_mib(card), card->peak_mib);
    printf("\"failedAllocations\": %" PRIu64 ", ", card->failed_allocations);
    printf("\"clockCeilingMHz\": %u, \"powerLimitW\": %g, ", card->clock_ceiling_mhz, card->power_limit_mw / 1000.0);
    printf("\"persistent\": %s, \"setterCalls\": %" PRIu64 ", ", card->persistent ? "true" : "false",
           card->setter_calls);
    printf("\"clockChanges\": %" PRIu64 ", ", card->clock_changes);
    printf("\"energyJoules\": %.3f, \"powerW\": %.1f, ", card->sensors.energy_j, sensors_average_w(&card->sensors));
    printf("\"utilizationPercent\": %u, \"processes\": [", card->sensors.utilization_percent);
    for (uint32_t i = 0; i < card->context_count; i++) {
        printf("%s{\"pid\": %u, \"usedMiB\": %" PRIu64 "}", i ? ", " : "", card->contexts[i].pid,
               card->contexts[i].mib);
    }
    printf("]}");
}

void command_smi(int argc, char **argv) {
    static Node copy; // Printed after the lock is dropped, since a slow reader must not stall the node.
    const char *separator = "\n";
    printf("[");
    for (int i = 0; i < argc; i++) {
        NodeFile file = open_or_exit(argv[i]);
        Node *node = node_lock(&file);
        for (uint32_t card = 0; card < node->card_count; card++) {
            card_reap(&node->cards[card]);
        }
        copy = *node;
        node_close(&file);
        for (uint32_t card = 0; card < copy.card_count; card++, separator = ",\n") {
            fputs(separator, stdout);
            print_card(&copy, card);
        }
    }
    printf("\n]\n");
}
