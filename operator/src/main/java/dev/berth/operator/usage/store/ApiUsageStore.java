package dev.berth.operator.usage.store;

import dev.berth.api.ClusterGpuUsage;
import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.GpuNodeHistory;
import dev.berth.api.GpuNodeHistorySpec;
import dev.berth.api.GpuUsage;
import dev.berth.api.GpuUsageSpec;
import dev.berth.operator.usage.UsageStore;
import io.fabric8.kubernetes.api.model.ManagedFieldsEntry;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stores usage as GpuNodeHistories, ClusterGpuUsages and GpuUsages. None of them has an owner. */
public final class ApiUsageStore implements UsageStore {
    private static final Logger LOG = LoggerFactory.getLogger(ApiUsageStore.class);
    private static final String OPEN_LABEL = "berth.dev/open";

    private final KubernetesClient client;

    public ApiUsageStore(KubernetesClient client) {
        this.client = client;
    }

    @Override
    public List<Stored<GpuNodeHistorySpec>> histories() {
        return client.resources(GpuNodeHistory.class).list().getItems().stream()
                .map(ApiUsageStore::stored)
                .toList();
    }

    @Override
    public Optional<Stored<GpuNodeHistorySpec>> history(String node) {
        return Optional.ofNullable(
                        client.resources(GpuNodeHistory.class).withName(node).get())
                .map(ApiUsageStore::stored);
    }

    @Override
    public Stored<GpuNodeHistorySpec> putHistory(
            String node, Optional<Stored<GpuNodeHistorySpec>> over, GpuNodeHistorySpec spec) {
        return put(new GpuNodeHistory(), new ObjectMetaBuilder().withName(node).build(), over, spec);
    }

    @Override
    public void deleteHistory(Stored<GpuNodeHistorySpec> history) {
        client.resources(GpuNodeHistory.class)
                .withName(history.name())
                .lockResourceVersion(history.resourceVersion())
                .delete();
    }

    @Override
    public Optional<Stored<ClusterGpuUsageSpec>> day(LocalDate day) {
        return Optional.ofNullable(client.resources(ClusterGpuUsage.class)
                        .withName(day.toString())
                        .get())
                .map(ApiUsageStore::stored);
    }

    @Override
    public void putDay(
            LocalDate day, Optional<Stored<ClusterGpuUsageSpec>> over, ClusterGpuUsageSpec spec, boolean open) {
        ObjectMeta meta = new ObjectMetaBuilder()
                .withName(day.toString())
                .addToLabels(ClusterGpuUsage.LAST_DAY_LABEL, number(day))
                .addToLabels(OPEN_LABEL, String.valueOf(open))
                .build();
        put(new ClusterGpuUsage(), meta, over, spec);
    }

    @Override
    public List<LocalDate> openDaysBefore(LocalDate day) {
        return client
                .resources(ClusterGpuUsage.class)
                .withLabelSelector(OPEN_LABEL + "=true," + before(day))
                .list()
                .getItems()
                .stream()
                .map(record -> LocalDate.parse(record.getMetadata().getName()))
                .toList();
    }

    @Override
    public void putCopy(String namespace, LocalDate day, String rows) {
        YearMonth month = YearMonth.from(day);
        GpuUsage copy = new GpuUsage();
        copy.setMetadata(new ObjectMetaBuilder()
                .withNamespace(namespace)
                .withName(month.toString())
                .addToLabels(ClusterGpuUsage.LAST_DAY_LABEL, number(month.atEndOfMonth()))
                .build());
        copy.setSpec(new GpuUsageSpec(Map.of(day.toString(), rows)));
        try {
            patchOrCreate(copy);
        } catch (KubernetesClientException e) {
            // It is no use to try again after a namespace's quota or admission policy has refused the copy.
            if (e.getCode() / 100 != 4 || e.getCode() == 429 || e.getCode() == HttpURLConnection.HTTP_UNAUTHORIZED) {
                throw e;
            }
            if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                LOG.warn("The namespace {} gets no copy of its usage of {}: {}", namespace, day, e.getMessage());
            }
        }
    }

    @Override
    public void deleteBefore(LocalDate day) {
        client.resources(ClusterGpuUsage.class)
                .withLabelSelector(before(day))
                .list()
                .getItems()
                .forEach(record -> client.resource(record).delete());
        client.resources(GpuUsage.class)
                .inAnyNamespace()
                .withLabelSelector(before(day))
                .list()
                .getItems()
                .forEach(copy -> client.resource(copy).delete());
    }

    private void patchOrCreate(GpuUsage copy) {
        try {
            client.resource(copy)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            client.getKubernetesSerialization().asJson(copy));
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw e;
            }
            client.resource(copy).create();
        }
    }

    private <T, R extends CustomResource<T, Void>> Stored<T> put(
            R object, ObjectMeta meta, Optional<Stored<T>> over, T spec) {
        over.ifPresent(old -> {
            meta.setResourceVersion(old.resourceVersion());
            // This stops the API server from tracking who owns each field, which would double the object's size.
            meta.setManagedFields(List.of(new ManagedFieldsEntry()));
        });
        object.setMetadata(meta);
        object.setSpec(spec);
        try {
            ObjectMeta written = (over.isPresent()
                            ? client.resource(object).update()
                            : client.resource(object).create())
                    .getMetadata();
            return new Stored<>(written.getName(), written.getUid(), written.getResourceVersion(), spec);
        } catch (KubernetesClientException e) {
            if (e.getCode() == HttpURLConnection.HTTP_CONFLICT
                    || (over.isPresent() && e.getCode() == HttpURLConnection.HTTP_NOT_FOUND)) {
                throw new Conflict(meta.getName());
            }
            throw e;
        }
    }

    private static <T> Stored<T> stored(CustomResource<T, Void> object) {
        ObjectMeta meta = object.getMetadata();
        return new Stored<>(meta.getName(), meta.getUid(), meta.getResourceVersion(), object.getSpec());
    }

    private static String before(LocalDate day) {
        return ClusterGpuUsage.LAST_DAY_LABEL + "<" + number(day);
    }

    private static String number(LocalDate day) {
        return day.format(DateTimeFormatter.BASIC_ISO_DATE);
    }
}
