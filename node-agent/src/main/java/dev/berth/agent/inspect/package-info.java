/** The command that prints this machine's cards. */
@NullMarked
package dev.berth.agent.inspect;

import org.jspecify.annotations.NullMarked;
