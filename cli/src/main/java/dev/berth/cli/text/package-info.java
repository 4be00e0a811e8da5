/** Lines, tables and colours. Pure. */
@NullMarked
package dev.berth.cli.text;

import org.jspecify.annotations.NullMarked;
