# Builds the library that caps a pod's GPU memory, the program that freezes a pod, and the one that proves both.
OUT := target
TOOLS := ../.tools
SIM := ../sandbox/target/sim/lib
CC := gcc
FLAGS := -std=gnu11 -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -U_FORTIFY_SOURCE -isystem $(TOOLS)/include -pthread
# Every program in a container loads the library, so it is linked against the oldest glibc that CUDA images have.
LINK := -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic-functions,--no-as-needed \
	$(addprefix $(TOOLS)/old-glibc/,libdl.so.2 libpthread.so.0 libc.so.6) -Wl,--as-needed
LIBRARY := $(wildcard src/library/*.[ch]) Makefile
CLIENT := $(filter-out %/cudart.c %/next.c,$(wildcard src/test/*.[ch])) Makefile
CLIENT_LINK := -L$(SIM) -l:libcuda.so.1 -l:libnvidia-ml.so.1 -ldl

.PHONY: all tests
all: $(OUT)/libberth-cap.so $(OUT)/berth-cap-check $(OUT)/berth-freeze
	@:

tests: all $(addprefix $(OUT)/test/,client client-address client-thread cudart-shared cudart-static libnext.so \
	libberth-cap-address.so libberth-cap-thread.so)
	@:

$(OUT)/libberth-cap.so: $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -s -o $@ $(filter %.c,$^) $(LINK)

$(OUT)/berth-cap-check: $(wildcard src/check/*.c)
$(OUT)/berth-freeze: $(wildcard src/freeze/*.c)
$(OUT)/berth-cap-check $(OUT)/berth-freeze: Makefile
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -s -o $@ $(filter %.c,$^) -ldl

$(OUT)/test/libberth-cap-%.so: $(LIBRARY)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -fsanitize=$* -o $@ $(filter %.c,$^) $(LINK)

$(OUT)/test/client: $(CLIENT)
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -o $@ $(filter %.c,$^) $(CLIENT_LINK)

# A sanitizer's runtime must be the first library, so these clients link the cap after it and do not preload it.
$(OUT)/test/client-%: $(CLIENT) $(OUT)/test/libberth-cap-%.so
	@$(CC) $(FLAGS) -fsanitize=$* -o $@ $(filter %.c,$^) -L$(@D) '-Wl,-rpath,$$ORIGIN' -Wl,--no-as-needed \
		-lberth-cap-$* $(CLIENT_LINK)

$(OUT)/test/cudart-shared: src/test/cudart.c
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -o $@ $< -L$(TOOLS)/cuda -l:libcudart.so.13

$(OUT)/test/cudart-static: src/test/cudart.c
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -o $@ $< -L$(TOOLS)/cuda -l:libcudart_static.a -ldl -lrt

$(OUT)/test/libnext.so: src/test/next.c
	@mkdir -p $(@D)
	@$(CC) $(FLAGS) -shared -fPIC -o $@ $< -ldl
