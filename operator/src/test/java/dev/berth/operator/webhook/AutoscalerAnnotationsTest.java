package dev.berth.operator.webhook;

import static dev.berth.operator.webhook.AutoscalerAnnotations.DISPOSABLE_VOLUMES;
import static dev.berth.operator.webhook.AutoscalerAnnotations.SAFE_TO_EVICT;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AutoscalerAnnotationsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                | berth-dir
            cache             | cache,berth-dir
            berth-dir,cache   | berth-dir,cache
            """)
    void berthsVolumeJoinsThoseThatTheOwnerListed(String listed, String expected) {
        JsonNode annotations = annotate("ReplicaSet", DISPOSABLE_VOLUMES + ": '" + listed + "'", "emptyDir: {}");

        assertThat(annotations.path(DISPOSABLE_VOLUMES).asText()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GpuWorkload | persistentVolumeClaim: {} |                                    | true
            GpuWorkload | emptyDir: {medium: Memory}|                                    | true
            GpuWorkload | emptyDir: {}              | safe-to-evict-local-volumes: cache | true
            GpuWorkload | emptyDir: {}              |                                    |
            GpuWorkload | hostPath: {path: /data}   |                                    |
            GpuWorkload | configMap: {}             | safe-to-evict: 'false'             | false
            RayCluster  | configMap: {}             |                                    |
            """)
    void aGpuWorkloadsPodIsAsSafeToEvictAsAJobs(String owner, String volume, String written, String expected) {
        JsonNode annotations =
                annotate(owner, written == null ? "" : "cluster-autoscaler.kubernetes.io/" + written, volume);

        assertThat(annotations.path(SAFE_TO_EVICT).textValue()).isEqualTo(expected);
    }

    private static JsonNode annotate(String owner, String annotation, String volume) {
        ObjectNode pod =
                new KubernetesSerialization().unmarshal("""
                metadata: {annotations: {%s}, ownerReferences: [{kind: %s, controller: true}]}
                spec: {volumes: [{name: cache, %s}, {name: berth-dir, emptyDir: {}}]}
                """.formatted(annotation, owner, volume), ObjectNode.class);
        AutoscalerAnnotations.apply(pod, true);
        ObjectNode once = pod.deepCopy();
        AutoscalerAnnotations.apply(pod, true);
        assertThat(pod).as("after a second call").isEqualTo(once);
        return pod.at("/metadata/annotations");
    }
}
