package dev.berth.operator.autoscaling;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiRequest;
import dev.berth.operator.client.ApiServer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Finds out which autoscaler the cluster has, from Karpenter's API and from Cluster Autoscaler's status ConfigMap. */
public final class AutoscalerDetector {
    private static final String KARPENTER_API = "/apis/karpenter.sh";
    private static final String STATUS_CONFIG_MAP =
            "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status";

    /** Cluster Autoscaler deletes its ConfigMap whenever it stops, and the nodes must stay protected while it restarts. */
    private static final int MISSES_ALLOWED = 5;

    private final ApiServer api;
    private Autoscaler found = Autoscaler.NONE;
    private int misses;

    public AutoscalerDetector(ApiServer api) {
        this.api = api;
    }

    /** A cluster that has both counts as Karpenter's, which then usually has the GPU nodes. */
    public CompletableFuture<Autoscaler> detect() {
        return exists(KARPENTER_API).thenCombine(exists(STATUS_CONFIG_MAP), (karpenter, status) -> {
            misses = karpenter || status ? 0 : misses + 1;
            if (misses == 0) {
                found = karpenter ? Autoscaler.KARPENTER : Autoscaler.CLUSTER_AUTOSCALER;
            } else if (misses > MISSES_ALLOWED) {
                found = Autoscaler.NONE;
            }
            return found;
        });
    }

    private CompletableFuture<Boolean> exists(String path) {
        return ApiException.unlessMissing(api.send(ApiRequest.get(path), JsonNode.class))
                .thenApply(Optional::isPresent);
    }
}
