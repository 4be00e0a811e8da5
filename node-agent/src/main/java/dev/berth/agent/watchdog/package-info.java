/** The memory watchdog's verdicts, from readings and a time passed in. */
@NullMarked
package dev.berth.agent.watchdog;

import org.jspecify.annotations.NullMarked;
