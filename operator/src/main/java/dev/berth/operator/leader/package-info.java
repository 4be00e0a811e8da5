/** Which replica decides. All of them serve the webhook. */
@NullMarked
package dev.berth.operator.leader;

import org.jspecify.annotations.NullMarked;
