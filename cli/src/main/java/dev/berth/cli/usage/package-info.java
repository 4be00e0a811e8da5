/** The reports on the usage records: who used what, what it cost, and what was wasted. */
@NullMarked
package dev.berth.cli.usage;

import org.jspecify.annotations.NullMarked;
