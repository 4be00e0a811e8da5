package dev.berth.adoption;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.berth.api.GpuStatus;
import dev.berth.api.PodAnnotation;
import dev.berth.request.GpuModels;
import dev.berth.request.GpuResource;
import dev.berth.request.InvalidValueException;
import dev.berth.request.RequestKey;
import dev.berth.request.RequestParser;
import dev.berth.request.Vram;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Rewrites what a pod asks of the device plugin, HAMi, KAI or Volcano as a request to Berth. Doing it twice changes
 * nothing more.
 */
public final class Adoption {
    public static final String DEFAULT_SCHEDULER = "default-scheduler";

    private final ClusterView cluster;
    private final ObjectNode pod;
    private final ObjectNode spec;
    private final ObjectNode annotations;
    private final List<String> warnings = new ArrayList<>();

    private Adoption(ClusterView cluster, ObjectNode pod) {
        this.cluster = cluster;
        this.pod = pod;
        this.spec = pod.withObjectProperty("spec");
        this.annotations = pod.withObject("/metadata/annotations");
    }

    /**
     * Changes the pod or pod template, and returns a warning for each thing that Berth cannot keep.
     *
     * @param adopt whether a pod that does not ask Berth for a GPU becomes Berth's
     * @throws InvalidValueException if the request cannot be read, or is not allowed
     */
    public static List<String> apply(ClusterView cluster, ObjectNode pod, boolean adopt) {
        Adoption adoption = new Adoption(cluster, pod);
        adoption.undoIfLimitsWereAdded();
        if (adoption.has(RequestKey.VRAM) || adoption.has(RequestKey.GPUS)) {
            adoption.takeCountFromLimits();
        } else if (adopt || adoption.annotations.has(PodAnnotation.ADOPTED.key())) {
            adoption.adopt();
        }
        return adoption.warnings;
    }

    /** Whether {@link #apply} would make a pod with this template Berth's, in a namespace that is adopted. */
    public static boolean wouldAdopt(JsonNode template) {
        JsonNode spec = template.path("spec");
        try {
            return Containers.of(spec)
                            .allMatch(container -> GpuLimits.unserved(container).isEmpty())
                    && !(PeerAnnotations.kaiRequest(template.at("/metadata/annotations"))
                                    .isEmpty()
                            && GpuLimits.read(spec).isEmpty());
        } catch (InvalidValueException _) {
            // The webhook refuses such a pod, so the gang waits until the template is mended.
            return true;
        }
    }

    /** A later webhook, or the author of a copy of the pod, may add GPU limits to a pod that was rewritten before. */
    private void undoIfLimitsWereAdded() {
        ContainerGpus.of(pod).filter(_ -> !GpuLimits.read(spec).isEmpty()).ifPresent(earlier -> {
            GpuLimits.restore(spec, earlier);
            annotations.remove(PodAnnotation.CONTAINER_GPUS.key());
            if (text(RequestKey.CONTAINERS).equals(String.join(",", earlier.containers()))) {
                annotations.remove(RequestKey.CONTAINERS.annotation());
            }
            if (annotations.has(PodAnnotation.ADOPTED.key())) {
                annotations.remove(List.of(RequestKey.VRAM.annotation(), RequestKey.GPUS.annotation()));
            }
        });
    }

    /** A pod of Berth's may state its number of GPUs as a limit, which Kueue and KubeRay read. */
    private void takeCountFromLimits() {
        AuthoredFields authored = new AuthoredFields(pod);
        // A LimitRange's default is no part of a request to Berth.
        GpuLimits.clear(spec, (container, resource) -> !authored.hasLimit(container, resource.key()));
        List<GpuLayout.Ask> asks = GpuLimits.read(spec);
        for (GpuLayout.Ask ask : asks) {
            ask.limits().keySet().stream()
                    .filter(name -> !name.equals(GpuResource.GPU.key()))
                    .findFirst()
                    .ifPresent(name -> {
                        throw new InvalidValueException("container " + ask.container() + " asks for " + name
                                + " too; remove that limit, and ask with berth.dev/vram alone");
                    });
        }
        if (asks.isEmpty()) {
            return;
        }
        GpuLayout layout = GpuLayout.of(asks, () -> 0);
        if (has(RequestKey.GPUS)
                && RequestParser.parse(Map.of(RequestKey.GPUS, text(RequestKey.GPUS)), RequestKey::annotation)
                                .gpus()
                        != layout.gpus()) {
            throw new InvalidValueException("%s is %s, but the %s limits come to %s; make them agree"
                    .formatted(
                            RequestKey.GPUS.annotation(),
                            text(RequestKey.GPUS).strip(),
                            GpuResource.GPU.key(),
                            layout.gpus()));
        }
        replaceLimits(asks, layout);
    }

    private void adopt() {
        Optional<String> unserved = Containers.of(spec)
                .flatMap(container -> GpuLimits.unserved(container).stream())
                .findFirst();
        if (unserved.isPresent()) {
            warnings.add("Berth does not serve " + unserved.get() + ", so the pod is left to the device plugin.");
            return;
        }
        Map<RequestKey, String> kai = PeerAnnotations.kaiRequest(annotations);
        List<GpuLayout.Ask> asks = GpuLimits.read(spec);
        if (kai.isEmpty() && asks.isEmpty()) {
            warnings.addAll(AdoptionWarnings.unofferedResources(spec, cluster));
            return;
        }
        warnings.addAll(AdoptionWarnings.of(pod, cluster));
        GpuModels models = PeerAnnotations.models(annotations);
        if (!models.names().isEmpty()) {
            putIfAbsent(RequestKey.GPU_MODELS, String.join(",", models.names()));
        }
        if (kai.isEmpty()) {
            adoptLimits(asks, models);
        } else {
            kai.forEach(this::putIfAbsent);
        }
        GpuLimits.clear(spec, (_, _) -> true);
        if (spec.has("schedulerName")) {
            spec.put("schedulerName", DEFAULT_SCHEDULER);
        }
        String node = spec.path("nodeName").asText();
        if (!node.isEmpty()) {
            spec.remove("nodeName");
            NodePin.add(spec, node);
        }
        annotations.put(PodAnnotation.ADOPTED.key(), "true");
    }

    private void adoptLimits(List<GpuLayout.Ask> asks, GpuModels models) {
        GpuLayout layout = GpuLayout.of(asks, () -> largestGpuMiB(models));
        boolean whole = layout.vram() instanceof Vram.WholeGpu;
        if (!whole) {
            putIfAbsent(RequestKey.VRAM, layout.vram().text());
        }
        if (!layout.exact()) {
            warnings.add("Berth books the same memory on each GPU of a pod, so these containers together take "
                    + layout.gpus() + " x "
                    + (whole ? "a whole GPU" : layout.vram().text())
                    + ", which is more than they ask for.");
        }
        replaceLimits(asks, layout);
        warnings.addAll(AdoptionWarnings.hiddenGpus(
                spec, List.of(text(RequestKey.CONTAINERS).strip().split("\\s*,\\s*"))));
    }

    private void replaceLimits(List<GpuLayout.Ask> asks, GpuLayout layout) {
        ContainerGpus asked = new ContainerGpus(GpuLimits.totals(asks), layout.parts());
        cluster.limitRanges().forEach(range -> range.check(asked));
        GpuLimits.clear(spec, (_, _) -> true);
        putIfAbsent(RequestKey.GPUS, Integer.toString(layout.gpus()));
        putIfAbsent(RequestKey.CONTAINERS, String.join(",", asked.containers()));
        annotations.put(PodAnnotation.CONTAINER_GPUS.key(), asked.text());
    }

    /** Of the GPUs that the pod's models and node selector allow. If there is none yet, any size may fit. */
    private long largestGpuMiB(GpuModels models) {
        JsonNode selector = spec.path("nodeSelector");
        return cluster.gpusOn(labels -> selector.propertyStream()
                        .allMatch(label -> label.getValue().asText().equals(labels.get(label.getKey()))))
                .filter(gpu -> models.accept(gpu.model()))
                .mapToLong(GpuStatus::usableMiB)
                .max()
                .orElse(Long.MAX_VALUE);
    }

    private boolean has(RequestKey key) {
        return annotations.has(key.annotation());
    }

    private String text(RequestKey key) {
        return annotations.path(key.annotation()).asText();
    }

    private void putIfAbsent(RequestKey key, String value) {
        annotations.putIfAbsent(key.annotation(), TextNode.valueOf(value));
    }
}
