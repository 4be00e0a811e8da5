/** Records how each pod ended, so that finished work is not run again. */
@NullMarked
package dev.berth.agent.checkpoint.exit;

import org.jspecify.annotations.NullMarked;
