/** The filters that kube-scheduler will apply to a pod. */
@NullMarked
package dev.berth.operator.placement.filter;

import org.jspecify.annotations.NullMarked;
