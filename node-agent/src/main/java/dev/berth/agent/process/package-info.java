/** Who a process is, parsed from the kernel's text. */
@NullMarked
package dev.berth.agent.process;

import org.jspecify.annotations.NullMarked;
