/** Previews the adoption of a Namespace's workloads, and turns it on. */
@NullMarked
package dev.berth.cli.adopt;

import org.jspecify.annotations.NullMarked;
