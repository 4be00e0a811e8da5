/** Loads Berth's sched_ext scheduler into the kernel through libbpf. */
@NullMarked
package dev.berth.agent.cpu.bpf;

import org.jspecify.annotations.NullMarked;
