/** The agents, and the PowerPolicies that govern their nodes. */
@NullMarked
package dev.berth.operator.node;

import org.jspecify.annotations.NullMarked;
