package dev.berth.operator.autoscaling;

import java.util.Map;

/**
 * The operator's settings that bear on placeholders.
 *
 * @param namespace where the placeholders are created
 * @param nodeLabels the labels of the nodes to ask for
 * @param image a placeholder must name one, though nothing ever pulls it
 */
public record AutoscalingConfig(String namespace, Map<String, String> nodeLabels, String image) {}
