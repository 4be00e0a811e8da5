/** Records how pods ended, so that the operator can tell finished work from interrupted work. */
@NullMarked
package dev.berth.agent.exit;

import org.jspecify.annotations.NullMarked;
