package dev.berth.sandbox.cluster;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;

/** Asks, by dry runs, whether Berth's webhook and policies act yet. The API server loads both some time after a write. */
record AdmissionProbe(KubernetesClient client) {
    private static final String PROBE = "berth-sandbox-probe";

    /** Policies load in the order of their creation, so once this last one acts, Berth's do. */
    private static final String CANARY = """
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicy
            metadata: {name: berth-sandbox-probe}
            spec:
              matchConstraints:
                resourceRules:
                  - apiGroups: [""]
                    apiVersions: [v1]
                    operations: [CREATE]
                    resources: [configmaps]
              validations:
                - {expression: "object.metadata.name != 'berth-sandbox-probe'", message: the canary acts}
            ---
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicyBinding
            metadata: {name: berth-sandbox-probe}
            spec: {policyName: berth-sandbox-probe, validationActions: [Deny]}
            """;

    void addCanary() {
        client.resourceList(CANARY).create();
    }

    void removeCanary() {
        client.resourceList(CANARY).delete();
    }

    boolean policiesAct() {
        ConfigMap probe = new ConfigMapBuilder()
                .withNewMetadata()
                .withName(PROBE)
                .endMetadata()
                .build();
        try {
            client.resource(probe).dryRun().create();
            return false;
        } catch (KubernetesClientException e) {
            return String.valueOf(e.getMessage()).contains("the canary acts");
        }
    }

    boolean webhookGates() {
        Pod probe = new PodBuilder()
                .withNewMetadata()
                .withName(PROBE)
                .addToAnnotations("berth.dev/vram", "1Gi")
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("main")
                .withImage("example.invalid/probe")
                .endContainer()
                .endSpec()
                .build();
        return !client.resource(probe)
                .dryRun()
                .create()
                .getSpec()
                .getSchedulingGates()
                .isEmpty();
    }
}
