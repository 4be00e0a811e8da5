// Each scenario runs under a budget of 1024 MiB, with a tolerance of 64 MiB and contexts of 100 MiB.
#pragma once

#include <cuda.h>
#include <err.h>
#include <stdint.h>

#define MIB (1024ULL * 1024)

#define CHECK(condition)                                                                                               \
    if (!(condition)) {                                                                                                \
        errx(1, "%s:%d: %s", __FILE__, __LINE__, #condition);                                                          \
    }
#define OK(call) CHECK((call) == CUDA_SUCCESS)
#define REFUSED(call) CHECK((call) == CUDA_ERROR_OUT_OF_MEMORY)

// What one process can allocate beside its context, and what it is shown as free.
enum { ROOM_MIB = 988, FREE_MIB = 924 };

void start(void);
uint64_t free_mib(void);

// clang-format off
#define SCENARIOS(X) \
    X(linear) X(arrays) X(pools) X(host_memory) X(virtual_memory) X(graphs) X(contexts) X(failures) X(views) \
    X(measured) X(lookups) X(threads) X(forks) X(killed) X(crowd) X(signals) X(benchmark)
// clang-format on
#define DECLARE(name) void name(void);
SCENARIOS(DECLARE)
