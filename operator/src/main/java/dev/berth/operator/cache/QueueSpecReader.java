package dev.berth.operator.cache;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuQueueSpec;
import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.share.MicroGpus;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.request.Durations;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestParser;
import dev.berth.request.Text;
import io.fabric8.kubernetes.api.model.IntOrString;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads one GpuQueue's own values. A value that cannot be read is left out, and is named among the problems. */
final class QueueSpecReader {
    private static final int MAX_NAMESPACES = 1000;
    private static final int MAX_MODELS = 32;
    private static final Pattern NAMESPACE = Pattern.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");

    /** {@code selector} matches nothing if the spec has none. */
    record Values(QueueConfig config, Optional<Duration> idleTimeout, Selector selector, List<String> problems) {}

    private final List<String> problems = new ArrayList<>();

    private QueueSpecReader() {}

    static Values read(QueueRecord queue) {
        return new QueueSpecReader().values(queue.name(), queue.spec());
    }

    private Values values(String name, GpuQueueSpec spec) {
        if (spec.namespaces().size() > MAX_NAMESPACES || spec.models().size() > MAX_MODELS) {
            problems.add("a GpuQueue lists at most %d namespaces and %d models".formatted(MAX_NAMESPACES, MAX_MODELS));
        }
        spec.namespaces().stream()
                .filter(NAMESPACE.asMatchPredicate().negate())
                .findFirst()
                .ifPresent(bad -> problems.add("spec.namespaces: " + Text.quote(bad)
                        + " is not the name of a namespace; list each one apart, as in [vision, vision-dev]"));
        Map<String, QueueConfig.Bounds> models = new TreeMap<>();
        spec.models().entrySet().stream().limit(MAX_MODELS).forEach(model -> {
            if (RequestParser.isModelName(model.getKey())) {
                models.put(
                        model.getKey(),
                        bounds(
                                "spec.models." + model.getKey(),
                                model.getValue().guarantee(),
                                model.getValue().limit()));
            } else {
                problems.add(
                        "spec.models: " + Text.quote(model.getKey()) + " is not a model; write one name, such as H100");
            }
        });
        Selector selector = Selectors.labels(spec.namespaceSelector());
        Selectors.problem("spec.namespaceSelector", selector).ifPresent(problems::add);
        QueueConfig config = new QueueConfig(
                name,
                Optional.ofNullable(spec.parent()).filter(parent -> !parent.isEmpty()),
                bounds("spec", spec.guarantee(), spec.limit()),
                requireNonNullElse(spec.weight(), 1.0),
                models,
                duration("spec.minRuntime", spec.minRuntime()));
        return new Values(config, duration("spec.idleTimeout", spec.idleTimeout()), selector, problems);
    }

    private QueueConfig.Bounds bounds(String path, @Nullable Double guarantee, @Nullable Double limit) {
        if (guarantee != null && limit != null && limit < guarantee) {
            problems.add(path + ".limit is below " + path + ".guarantee, so the guarantee could never be used");
        }
        return new QueueConfig.Bounds(
                Optional.ofNullable(guarantee).map(MicroGpus::of),
                Optional.ofNullable(limit).map(MicroGpus::of));
    }

    private Optional<Duration> duration(String field, @Nullable IntOrString value) {
        Optional<String> text = Optional.ofNullable(value).map(each -> String.valueOf(each.getValue()));
        try {
            return text.map(Durations::parse);
        } catch (InvalidValueException e) {
            problems.add(e.about(field, text.orElseThrow()));
            return Optional.empty();
        }
    }
}
