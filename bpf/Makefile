# Builds the scheduler, which the agent's jar takes as a resource. It needs no kernel or libbpf header.
OUT := target/resources/dev/berth/agent/cpu/bpf/berth.bpf.o

$(OUT): $(wildcard src/*) Makefile
	@mkdir -p $(@D)
	@cp LICENSE $(@D)/berth.bpf.LICENSE
	@clang-19 -std=gnu11 -O2 -g -target bpf -mcpu=v3 -nostdinc -fdebug-compilation-dir=. \
		-Wall -Wextra -Wno-unused-parameter -Werror -c -o $@ src/berth.bpf.c
