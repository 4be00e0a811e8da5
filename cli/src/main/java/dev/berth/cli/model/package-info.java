/** What is read from the cluster, as values. Pure. */
@NullMarked
package dev.berth.cli.model;

import org.jspecify.annotations.NullMarked;
