package dev.berth.agent.dra;

import dev.berth.api.GrantAnswer;
import dev.berth.api.Names;
import dev.berth.dra.Claim;
import dev.berth.dra.Device;
import dev.berth.request.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Prepares a claim for the kubelet, but only for a pod that the ledger has booked. The kubelet's calls come on threads
 * of their own, and work from what the latest sync has published.
 */
final class ClaimPreparer {
    private static final Pattern UID = Pattern.compile("[A-Za-z0-9-]{1,64}");

    /**
     * What a sync has found.
     *
     * @param cdiNames by the GPU's UUID
     * @param contextMiB what a bare context takes; empty if new pods get no cap
     */
    record Published(KubeletPlugin.Input sync, Map<String, String> cdiNames, Optional<Long> contextMiB) {}

    private record Booked(GrantAnswer booking, PodClaim claim, Published published) {}

    private final ClaimStore store;
    private final CapEnforcer caps;
    private final Path capLibrary;
    private final Duration podTimeout;
    private @Nullable Published latest;

    ClaimPreparer(ClaimStore store, CapEnforcer caps, Path capLibrary, Duration podTimeout) {
        this.podTimeout = podTimeout;
        this.store = store;
        this.caps = caps;
        this.capLibrary = capLibrary;
    }

    synchronized void publish(Published published) throws IOException {
        latest = published;
        notifyAll();
        store.removeFolders(published.sync.ledger().bookings().stream()
                .map(booking -> booking.pod().uid())
                .collect(Collectors.toSet()));
    }

    List<Device> prepare(Claim claim) throws IOException, InterruptedException {
        String claimUid = uidOf(claim);
        Booked booked = awaitAndOpen(claim);
        String podUid = booked.booking.pod().uid();
        List<Device> devices = new ArrayList<>();
        for (Map.Entry<String, List<String>> request :
                booked.claim.gpusByRequest().entrySet()) {
            Device.Builder device = device(request.getKey()).addRequestNames(request.getKey());
            for (String uuid : request.getValue()) {
                device.addCdiDeviceIds(Optional.ofNullable(booked.published.cdiNames.get(uuid))
                        .filter(_ -> booked.booking.gpus().stream()
                                .anyMatch(use -> use.uuid().equals(uuid)))
                        .orElseThrow(() ->
                                new IOException("The pod has no grant on " + uuid + ", or no CDI device names it.")));
            }
            devices.add(device.build());
        }
        // A pod with a whole GPU has no neighbour to protect.
        Optional<Long> contextMiB =
                booked.published.contextMiB.filter(_ -> booked.claim.enforce() && !booked.booking.exclusive());
        boolean capped = caps.start(booked.booking, booked.published.sync.snapshot(), contextMiB);
        String own = store.publish(claimUid, podUid, Optional.of(capLibrary).filter(_ -> capped));
        // A device that names no request goes to every container of the claim.
        devices.add(device("berth-dir").addCdiDeviceIds(own).build());
        return devices;
    }

    synchronized void unprepare(Claim claim) throws IOException {
        store.close(uidOf(claim));
    }

    private synchronized Booked awaitAndOpen(Claim claim) throws IOException, InterruptedException {
        long deadlineNanos = System.nanoTime() + podTimeout.toNanos();
        Optional<Booked> found = find(claim);
        while (found.isEmpty() && System.nanoTime() - deadlineNanos < 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadlineNanos - System.nanoTime());
            found = find(claim);
        }
        Booked booked = found.orElseThrow(() -> new IOException("No pod with a grant on this node has the claim."));
        store.open(claim.getUid(), booked.booking.pod().uid());
        return booked;
    }

    private Optional<Booked> find(Claim claim) {
        Published published = latest;
        return published == null
                ? Optional.empty()
                : published.sync.ledger().bookings().stream()
                        .filter(booking -> booking.pod().namespace().equals(claim.getNamespace()))
                        .flatMap(booking -> Stream.ofNullable(
                                        published.sync.claims().get(booking.id()))
                                .filter(own -> own.name().equals(claim.getName()))
                                .map(own -> new Booked(booking, own, published)))
                        .findFirst();
    }

    private static Device.Builder device(String name) {
        return Device.newBuilder().setPoolName(Names.CLAIM).setDeviceName(name);
    }

    /** The UID becomes part of file names. */
    private static String uidOf(Claim claim) throws IOException {
        if (!UID.matcher(claim.getUid()).matches()) {
            throw new IOException(Text.quote(claim.getUid()) + " is not a UID.");
        }
        return claim.getUid();
    }
}
