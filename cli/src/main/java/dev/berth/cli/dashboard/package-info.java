/** {@code kubectl berth dashboard}: the server of the page whose sources are in the folder {@code dashboard}. */
@NullMarked
package dev.berth.cli.dashboard;

import org.jspecify.annotations.NullMarked;
