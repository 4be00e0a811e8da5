/** Talks to the API server, and puts its refusals into words. */
@NullMarked
package dev.berth.cli.kube;

import org.jspecify.annotations.NullMarked;
