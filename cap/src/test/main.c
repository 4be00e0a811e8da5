// A client of the driver's API, which plays the scenario that its argument names.
#include "scenarios.h"

#include <string.h>

void start(void) {
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}

uint64_t free_mib(void) {
    size_t free, total;
    OK(cuMemGetInfo(&free, &total));
    return free / MIB;
}

#define PLAY(name)                                                                                                     \
    if (argc == 2 && !strcmp(argv[1], #name)) {                                                                        \
        name();                                                                                                        \
        return 0;                                                                                                      \
    }

int main(int argc, char **argv) {
    SCENARIOS(PLAY)
    errx(2, "name a scenario");
}
