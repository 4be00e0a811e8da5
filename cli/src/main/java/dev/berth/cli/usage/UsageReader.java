package dev.berth.cli.usage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.ClusterGpuUsage;
import dev.berth.api.ClusterGpuUsageSpec;
import dev.berth.api.Prices;
import dev.berth.cli.kube.ApiClient;
import dev.berth.cli.kube.BerthClient;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Json;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Loads the usage records with the user's own credentials. */
public final class UsageReader {
    private static final int PARTS = 4;
    private static final int DAYS_IN_A_PART = 100;

    private final BerthClient cluster;
    private final boolean reprice;

    public UsageReader(BerthClient cluster) {
        this(cluster, false);
    }

    UsageReader(BerthClient cluster, boolean reprice) {
        this.cluster = cluster;
        this.reprice = reprice;
    }

    /**
     * Loads the records of one namespace, or of the whole cluster if none is named. A user who may not read the
     * cluster's records gets those of the named namespace, or else of the context's.
     */
    public UsageRecords read(DateRange range, Optional<String> namespace) {
        return ApiClient.ifAllowed(() -> readCluster(range, namespace))
                .orElseGet(
                        () -> readCopy(range, ApiClient.checked("namespace", namespace.orElse(cluster.namespace()))));
    }

    UsageRecords readCluster(DateRange range, Optional<String> namespace) {
        // The histories are read first, so that a batch that moves into its day meanwhile is found in one of the two.
        List<JsonNode> histories = ApiClient.ifAllowed(
                        () -> cluster.api().list(BerthClient.BERTH + "/gpunodehistories"))
                .orElse(List.of());
        SortedMap<LocalDate, ClusterGpuUsageSpec> records = days(range);
        SortedMap<LocalDate, String> days = new TreeMap<>();
        records.forEach((day, spec) -> days.put(day, spec.rows()));
        pendingRows(histories, records).forEach((day, rows) -> {
            if (range.contains(day)) {
                days.merge(day, rows.toString(), String::concat);
            }
        });
        return new UsageRecords(range, namespace, days, prices());
    }

    SortedMap<LocalDate, ClusterGpuUsageSpec> days(DateRange range) {
        SortedMap<LocalDate, ClusterGpuUsageSpec> days = new TreeMap<>();
        // The parts are asked for together, so that one is decoded while the API server encodes the next.
        try (ExecutorService threads =
                Executors.newThreadPerTaskExecutor(Thread.ofPlatform().daemon().factory())) {
            List<CompletableFuture<List<JsonNode>>> parts = range.split(PARTS, DAYS_IN_A_PART).stream()
                    .map(part -> CompletableFuture.supplyAsync(
                            () -> cluster.api()
                                    .list(BerthClient.BERTH + "/clustergpuusages" + ending(part.from(), part.to())),
                            threads))
                    .toList();
            parts.stream()
                    .flatMap(part -> part.join().stream())
                    .forEach(object -> dayOf(object.at("/metadata/name").asText())
                            .ifPresent(
                                    day -> days.put(day, Json.read(object.path("spec"), ClusterGpuUsageSpec.class))));
        } catch (CompletionException e) {
            throw e.getCause() instanceof CliException known ? known : e;
        }
        return days;
    }

    /** Returns the rows that the nodes' histories hold and the days' records do not include yet. */
    private static Map<LocalDate, StringBuilder> pendingRows(
            List<JsonNode> histories, Map<LocalDate, ClusterGpuUsageSpec> records) {
        Map<LocalDate, StringBuilder> pending = new TreeMap<>();
        for (JsonNode history : histories) {
            String node = history.at("/metadata/name").asText();
            for (JsonNode batch : history.at("/spec/batches")) {
                dayOf(batch.path("day").asText())
                        .filter(day -> batch.path("sequence").asLong()
                                > Optional.ofNullable(records.get(day))
                                        .map(spec -> spec.included().get(node))
                                        .orElse(0L))
                        .ifPresent(day -> pending.computeIfAbsent(day, _ -> new StringBuilder())
                                .append(batch.path("rows").asText()));
            }
        }
        return pending;
    }

    private UsageRecords readCopy(DateRange range, String namespace) {
        SortedMap<LocalDate, String> days = new TreeMap<>();
        String months = ending(range.from(), YearMonth.from(range.to()).atEndOfMonth());
        for (JsonNode month :
                cluster.api().list(BerthClient.BERTH + "/namespaces/" + namespace + "/gpuusages" + months)) {
            month.at("/spec/days")
                    .forEachEntry((name, rows) ->
                            dayOf(name).filter(range::contains).ifPresent(day -> days.put(day, rows.asText())));
        }
        return new UsageRecords(range, Optional.of(namespace), days, prices());
    }

    private PriceList prices() {
        Supplier<List<JsonNode>> request = () -> cluster.api().list(BerthClient.BERTH + "/powerpolicies");
        List<JsonNode> policies =
                reprice ? request.get() : ApiClient.ifAllowed(request).orElse(List.of());
        return new PriceList(
                policies.stream()
                        .filter(policy -> policy.at("/spec/prices").isObject())
                        .sorted(Comparator.comparingInt((JsonNode policy) ->
                                        policy.at("/spec/precedence").asInt())
                                .reversed()
                                .thenComparing(
                                        policy -> policy.at("/metadata/name").asText()))
                        .map(policy -> Json.read(policy.at("/spec/prices"), Prices.class))
                        .toList(),
                reprice);
    }

    /**
     * Selects the objects whose last day lies between these two. They come from the API server's cache, because it may
     * otherwise read every record from etcd to apply the selector.
     */
    private static String ending(LocalDate first, LocalDate last) {
        String label = ClusterGpuUsage.LAST_DAY_LABEL;
        return ApiClient.query(
                        "labelSelector", label + ">" + (number(first) - 1) + "," + label + "<" + (number(last) + 1))
                + "&resourceVersion=0";
    }

    private static int number(LocalDate day) {
        return day.getYear() * 10_000 + day.getMonthValue() * 100 + day.getDayOfMonth();
    }

    private static Optional<LocalDate> dayOf(String name) {
        try {
            return Optional.of(LocalDate.parse(name));
        } catch (DateTimeException _) {
            return Optional.empty();
        }
    }
}
