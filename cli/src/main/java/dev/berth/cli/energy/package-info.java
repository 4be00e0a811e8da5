/** Adds up energy and CO2. */
@NullMarked
package dev.berth.cli.energy;

import org.jspecify.annotations.NullMarked;
