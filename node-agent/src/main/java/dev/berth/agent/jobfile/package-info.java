/** Reads a file that a job controls, without following it and without waiting. */
@NullMarked
package dev.berth.agent.jobfile;

import org.jspecify.annotations.NullMarked;
