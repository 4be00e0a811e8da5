package dev.berth.sandbox.kubelet;

import static java.util.Objects.requireNonNullElse;

import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.JsonFiles;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvFromSource;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.EnvVarSource;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A container's declared environment, by Kubernetes' rules. */
final class Variables {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\$|\\$\\(([^)]*)\\)");
    private static final Pattern SUBSCRIPT = Pattern.compile("metadata\\.(annotations|labels)\\['(.*)']");

    private Variables() {}

    static Map<String, String> of(Pod pod, Container container, ConfigSource config) {
        Map<String, String> variables = new LinkedHashMap<>();
        for (EnvFromSource source : container.getEnvFrom()) {
            Map<String, byte[]> data = source.getSecretRef() != null
                    ? config.secret(
                            source.getSecretRef().getName(),
                            source.getSecretRef().getOptional())
                    : config.configMap(
                            source.getConfigMapRef().getName(),
                            source.getConfigMapRef().getOptional());
            data.forEach((key, value) -> variables.put(
                    requireNonNullElse(source.getPrefix(), "") + key, new String(value, StandardCharsets.UTF_8)));
        }
        for (EnvVar variable : container.getEnv()) {
            if (variable.getValueFrom() == null) {
                variables.put(variable.getName(), expand(requireNonNullElse(variable.getValue(), ""), variables));
            } else {
                lookUp(variable, pod, config).ifPresent(value -> variables.put(variable.getName(), value));
            }
        }
        return variables;
    }

    /** Replaces each {@code $(NAME)} that is defined, and {@code $$} by {@code $}. */
    static String expand(String text, Map<String, String> variables) {
        return REFERENCE
                .matcher(text)
                .replaceAll(match -> Matcher.quoteReplacement(
                        match.group(1) == null ? "$" : variables.getOrDefault(match.group(1), match.group())));
    }

    /** A field of the downward API. */
    static String field(Pod pod, String path) {
        Matcher subscript = SUBSCRIPT.matcher(path);
        if (subscript.matches()) {
            boolean label = subscript.group(1).equals("labels");
            return (label ? pod.getMetadata().getLabels() : pod.getMetadata().getAnnotations())
                    .getOrDefault(subscript.group(2), "");
        }
        return switch (path) {
            case "metadata.name" -> pod.getMetadata().getName();
            case "metadata.namespace" -> pod.getMetadata().getNamespace();
            case "metadata.uid" -> pod.getMetadata().getUid();
            case "metadata.labels" -> lines(pod.getMetadata().getLabels());
            case "metadata.annotations" -> lines(pod.getMetadata().getAnnotations());
            case "spec.nodeName" -> pod.getSpec().getNodeName();
            case "spec.serviceAccountName" -> pod.getSpec().getServiceAccountName();
            case "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs" -> "127.0.0.1";
            default -> throw new SandboxException("the sandbox does not know the field " + path);
        };
    }

    private static String lines(Map<String, String> entries) {
        return new TreeMap<>(entries)
                .entrySet().stream()
                        .map(entry -> entry.getKey() + "=" + JsonFiles.format(entry.getValue()))
                        .collect(Collectors.joining("\n"));
    }

    private static Optional<String> lookUp(EnvVar variable, Pod pod, ConfigSource config) {
        EnvVarSource source = variable.getValueFrom();
        if (source.getFieldRef() != null) {
            return Optional.of(field(pod, source.getFieldRef().getFieldPath()));
        }
        if (source.getConfigMapKeyRef() != null) {
            var reference = source.getConfigMapKeyRef();
            return entry(
                    config.configMap(reference.getName(), reference.getOptional()),
                    reference.getKey(),
                    reference.getOptional());
        }
        if (source.getSecretKeyRef() != null) {
            var reference = source.getSecretKeyRef();
            return entry(
                    config.secret(reference.getName(), reference.getOptional()),
                    reference.getKey(),
                    reference.getOptional());
        }
        throw new SandboxException(
                variable.getName() + ": the sandbox takes values only from fields, ConfigMaps and Secrets");
    }

    private static Optional<String> entry(Map<String, byte[]> data, String key, @Nullable Boolean optional) {
        if (!data.containsKey(key) && !Boolean.TRUE.equals(optional)) {
            throw new SandboxException("key \"" + key + "\" not found");
        }
        return Optional.ofNullable(data.get(key)).map(value -> new String(value, StandardCharsets.UTF_8));
    }
}
