# Builds the simulated driver and its two programs. Paths are relative, so the checkout's may hold spaces.
OUT := ../../../target/sim
INCLUDE := ../../../../.tools/include
CC := gcc
FLAGS := -std=gnu11 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -DNVML_NO_UNVERSIONED_FUNC_DEFS -I. -isystem $(INCLUDE) -pthread

HARDWARE := $(wildcard hardware/*.c)
NVML := $(wildcard nvml/*.c)
SHARED := $(HARDWARE) $(wildcard */*.h) Makefile

.PHONY: all
all: $(OUT)/lib/libnvidia-ml.so.1 $(OUT)/lib/libcuda.so.1 $(OUT)/bin/berth-sim $(OUT)/bin/berth-simctl
	@:

$(OUT)/lib/libnvidia-ml.so.1: $(NVML) $(SHARED) nvml/exports.map
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -shared -fPIC -Wl,-soname,$(@F) -Wl,--version-script=nvml/exports.map -o $@ $(filter %.c,$^) -lm

$(OUT)/lib/libcuda.so.1: $(wildcard cuda/*.c) $(SHARED) cuda/exports.map
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -shared -fPIC -Wl,-soname,$(@F),-Bsymbolic,--version-script=cuda/exports.map -o $@ \
		$(filter %.c,$^) -lm -ldl

$(OUT)/bin/berth-sim: $(wildcard job/*.c) $(SHARED) $(OUT)/lib/libcuda.so.1
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -o $@ $(filter %.c,$^) -L$(OUT)/lib -l:libcuda.so.1 '-Wl,-rpath,$$ORIGIN/../lib' -lm

# It carries the library's symbols so that it can refuse a fault on a call that doesn't exist.
$(OUT)/bin/berth-simctl: $(wildcard simctl/*.c) $(NVML) $(SHARED)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -rdynamic -o $@ $(filter %.c,$^) -lm -ldl
