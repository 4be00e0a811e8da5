package dev.berth.sandbox.kubelet;

import dev.berth.sandbox.home.Disk;
import dev.berth.sandbox.home.SandboxDir;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeBuilder;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.storage.StorageClassBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;

/** Gives each claim of the default StorageClass a local folder, which every node can reach. */
record Provisioner(KubernetesClient client, SandboxDir dir) {
    private static final String CLASS = "standard";
    private static final String NAME = "sandbox.berth.dev/folder";
    private static final String PROVISIONED_BY = "pv.kubernetes.io/provisioned-by";

    void createStorageClass() {
        client.resource(new StorageClassBuilder()
                        .withNewMetadata()
                        .withName(CLASS)
                        .addToAnnotations("storageclass.kubernetes.io/is-default-class", "true")
                        .endMetadata()
                        .withProvisioner(NAME)
                        .build())
                .serverSideApply();
    }

    /** The controller manager names the provisioner on a claim only when no existing volume suits it. */
    void provision(PersistentVolumeClaim claim) {
        String asked = claim.getMetadata().getAnnotations().get("volume.kubernetes.io/storage-provisioner");
        if (!NAME.equals(asked) || claim.getSpec().getVolumeName() != null || claim.isMarkedForDeletion()) {
            return;
        }
        String name = "pvc-" + claim.getMetadata().getUid();
        client.resource(new PersistentVolumeBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .addToAnnotations(PROVISIONED_BY, NAME)
                        .endMetadata()
                        .withNewSpec()
                        .withStorageClassName(claim.getSpec().getStorageClassName())
                        .withAccessModes(claim.getSpec().getAccessModes())
                        .withCapacity(claim.getSpec().getResources().getRequests())
                        .withPersistentVolumeReclaimPolicy("Delete")
                        .withNewHostPath(
                                Disk.folder(dir.volumes().resolve(name)).toString(), "Directory")
                        .withNewClaimRef()
                        .withNamespace(claim.getMetadata().getNamespace())
                        .withName(claim.getMetadata().getName())
                        .withUid(claim.getMetadata().getUid())
                        .endClaimRef()
                        .endSpec()
                        .build())
                .serverSideApply();
    }

    void reclaim(PersistentVolume volume) {
        if (NAME.equals(volume.getMetadata().getAnnotations().get(PROVISIONED_BY))
                && "Released".equals(volume.getStatus().getPhase())
                && "Delete".equals(volume.getSpec().getPersistentVolumeReclaimPolicy())) {
            Disk.delete(dir.volumes().resolve(volume.getMetadata().getName()));
            client.resource(volume).delete();
        }
    }
}
