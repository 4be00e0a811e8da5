// The lines of --record, which docs/sandbox.md lists. Without that flag, nothing is written.
#pragma once

#include <stdint.h>

// From here on every signal is held back, so that record_signal sees it. That adds no handler, which would show in
// /proc and so change what the agent does.
void record_start(const char *path, uint64_t step, const char *gpus);

void record(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Waits that long for a signal, notes it, and then lets it have its usual effect.
void record_signal(uint64_t patience_ns);
