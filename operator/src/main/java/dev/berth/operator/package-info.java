/** The operator's command line, and the one place where its parts are wired together. */
@NullMarked
package dev.berth.operator;

import org.jspecify.annotations.NullMarked;
