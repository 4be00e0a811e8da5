package dev.berth.agent.host;

import dev.berth.agent.gpu.CardReading;
import dev.berth.agent.gpu.ComputeMode;
import dev.berth.agent.gpu.DriverException;
import dev.berth.agent.gpu.DriverReading;
import dev.berth.agent.gpu.Faults;
import dev.berth.agent.gpu.Glance;
import dev.berth.agent.gpu.GpuDriver;
import dev.berth.agent.gpu.Unavailable;
import dev.berth.agent.gpu.XidEvent;
import dev.berth.agent.ledger.Card;
import dev.berth.agent.ledger.Survey;
import dev.berth.agent.process.HostProcesses;
import dev.berth.agent.process.Identity;
import dev.berth.api.GpuStatus;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Takes surveys of the cards. It remembers each card, so that one that stops answering is still reported. */
public final class Surveyor {
    private static final String UNKNOWN_MODEL = "unknown";

    private final GpuDriver driver;
    private final HostProcesses proc;
    private final Tracer tracer;
    private List<Card> last = List.of();

    public Surveyor(GpuDriver driver, HostProcesses proc) {
        this.driver = driver;
        this.proc = proc;
        this.tracer = new Tracer(proc);
    }

    /** Starts from the cards that an earlier run reported in this boot, unless it knows some already. */
    public void recall(List<GpuStatus> reported) {
        if (last.isEmpty()) {
            reported.forEach(gpu -> gpu.podProcesses().forEach(tracer::recall));
            last = reported.stream()
                    .map(gpu -> new Card(
                            gpu.index(),
                            gpu.uuid(),
                            gpu.model(),
                            new Card.Memory(gpu.totalMiB(), gpu.usableMiB(), gpu.usedMiB()),
                            List.of(),
                            gpu.exclusiveProcess() ? ComputeMode.EXCLUSIVE_PROCESS : ComputeMode.DEFAULT,
                            Faults.NONE,
                            Optional.of(Unavailable.NVML_QUERY_FAILED)))
                    .toList();
        }
    }

    public Survey take(long headroomMiB) {
        Survey survey;
        try {
            survey = survey(driver.read(), headroomMiB);
        } catch (DriverException e) {
            List<Card> cards = last.stream()
                    .map(card -> card.failed(e.reason(), Faults.NONE))
                    .toList();
            survey = new Survey(Optional.empty(), cards, false, List.of(String.valueOf(e.getMessage())));
        }
        last = survey.cards();
        // Until the driver has answered, nothing is known against what was recalled.
        if (survey.driverVersion().isPresent()) {
            tracer.forgetAllBut(last.stream()
                    .flatMap(card -> card.occupants().stream())
                    .map(occupant -> occupant.listed().pid())
                    .collect(Collectors.toSet()));
        }
        return survey;
    }

    public List<Glance> glance() {
        return driver.glance();
    }

    public List<XidEvent> takeXids() {
        return driver.takeXids();
    }

    public void keepClosed(Set<String> uuids) {
        driver.keepClosed(uuids);
    }

    private Survey survey(DriverReading reading, long headroomMiB) {
        Map<String, Card> cards = new HashMap<>();
        List<String> problems = new ArrayList<>();
        boolean complete = true;
        for (CardReading card : reading.cards()) {
            switch (card) {
                case CardReading.Measured measured -> cards.put(measured.uuid(), traced(measured, headroomMiB));
                case CardReading.Failed failed -> {
                    remembered(failed).ifPresent(known -> cards.putIfAbsent(known.uuid(), known));
                    if (failed.reason() != Unavailable.CLOSED_FOR_RESET) {
                        problems.add("GPU %s: %s".formatted(failed.index(), failed.detail()));
                    }
                    complete &= failed.uuid().isPresent();
                }
            }
        }
        List<Card> ordered = cards.values().stream()
                .sorted(Comparator.comparingInt(Card::index).thenComparing(Card::uuid))
                .toList();
        return new Survey(Optional.of(reading.driverVersion()), ordered, complete, problems);
    }

    private Card traced(CardReading.Measured card, long headroomMiB) {
        return new Card(
                card.index(),
                card.uuid(),
                card.model(),
                new Card.Memory(card.totalMiB(), Math.max(0, card.usableMiB() - headroomMiB), card.usedMiB()),
                card.processes().stream().map(tracer::trace).toList(),
                card.computeMode(),
                card.faults(),
                Optional.empty());
    }

    /** A lost card does not even give its UUID, and is then known by its index. */
    private Optional<Card> remembered(CardReading.Failed failed) {
        return last.stream()
                .filter(card -> failed.uuid().map(card.uuid()::equals).orElse(card.index() == failed.index()))
                .findFirst()
                .map(card -> card.failed(failed.reason(), failed.faults()))
                .map(card -> card.occupantsKnown() ? withoutEnded(card) : card)
                .or(() -> failed.uuid()
                        .map(uuid -> new Card(
                                failed.index(),
                                uuid,
                                failed.model().orElse(UNKNOWN_MODEL),
                                new Card.Memory(0, 0, 0),
                                List.of(),
                                ComputeMode.DEFAULT,
                                failed.faults(),
                                Optional.of(failed.reason()))));
    }

    private Card withoutEnded(Card card) {
        return card.withOccupants(card.occupants().stream()
                .filter(occupant -> occupant.identity()
                        .map(Identity::id)
                        .filter(proc::isRunning)
                        .isPresent())
                .toList());
    }
}
