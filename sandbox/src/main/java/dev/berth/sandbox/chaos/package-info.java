/** Runs work while parts of the cluster fail, and judges from the GPUs and the jobs' own records. */
@NullMarked
package dev.berth.sandbox.chaos;

import org.jspecify.annotations.NullMarked;
