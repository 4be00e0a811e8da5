// Rewrites BERTH_VRAM_FRACTION, which is a fraction of the real GPU, for the smaller GPU that this library shows.
//
// Manifests copy the variable into arguments and into other variables, so each copy is rewritten too, in place.
// The operator writes the value as 0.dddd0000, which no user types by chance. A rewritten value ends in 1 instead, so a
// child process does not scale it again.
#include "budget.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = sizeof "0.dddd0000" - 1, DIGITS = 4, SCALE = 10000 };

static bool is_from_operator(const char *text) {
    return text && strlen(text) == LENGTH && !strncmp(text, "0.", 2) && strspn(text + 2, "0123456789") == LENGTH - 2 &&
           !strcmp(text + 2 + DIGITS, "0000");
}

static void scale(const char *old, const Budget *budget, char *scaled) {
    uint64_t fraction = 0, least = SCALE - 1;
    for (int i = 0; i < DIGITS; i++) {
        fraction = fraction * 10 + (old[2 + i] - '0');
    }
    for (const GpuBudget *gpu = budget->gpus; gpu < budget->gpus + budget->gpu_count; gpu++) {
        uint64_t own = gpu->grant_bytes ? fraction * gpu->total_bytes / gpu->grant_bytes : least;
        least = own < least ? own : least;
    }
    memcpy(scaled, "0.00000001", LENGTH);
    for (int i = DIGITS - 1; i >= 0; i--, least /= 10) {
        scaled[2 + i] = '0' + least % 10;
    }
}

static void replace_in(char **texts, const char *old, const char *scaled) {
    for (; *texts; texts++) {
        for (char *at = *texts; (at = strstr(at, old)); at += LENGTH) {
            if ((at == *texts || !isdigit((unsigned char)at[-1])) && !isdigit((unsigned char)at[LENGTH])) {
                memcpy(at, scaled, LENGTH);
            }
        }
    }
}

// glibc passes a constructor the arguments of main.
__attribute__((constructor)) static void rewrite_fraction(int count, char **arguments, char **environment) {
    const char *given = getenv("BERTH_VRAM_FRACTION");
    if (count > 0 && is_from_operator(given) && budget_open()) {
        char old[LENGTH + 1], scaled[LENGTH];
        memcpy(old, given, sizeof old);
        scale(old, budget_open(), scaled);
        replace_in(arguments, old, scaled);
        replace_in(environment, old, scaled);
    }
}
