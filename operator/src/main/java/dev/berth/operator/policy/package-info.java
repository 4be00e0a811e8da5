/** Reports on PowerPolicies. Each round writes the governing policy into the GpuNodes, with their grants. */
@NullMarked
package dev.berth.operator.policy;

import org.jspecify.annotations.NullMarked;
