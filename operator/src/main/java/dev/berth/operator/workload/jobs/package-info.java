/** Keeps the counts of Kubernetes Jobs right. */
@NullMarked
package dev.berth.operator.workload.jobs;

import org.jspecify.annotations.NullMarked;
