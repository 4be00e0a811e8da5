/** Checks the install and the nodes. */
@NullMarked
package dev.berth.cli.doctor;

import org.jspecify.annotations.NullMarked;
