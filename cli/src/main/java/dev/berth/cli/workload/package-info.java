/** Starts, suspends, resumes and checkpoints workloads. */
@NullMarked
package dev.berth.cli.workload;

import org.jspecify.annotations.NullMarked;
