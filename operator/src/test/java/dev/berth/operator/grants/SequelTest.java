package dev.berth.operator.grants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.operator.cluster.PodReader;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SequelTest extends OneCard {
    private static final News NOTHING = new News(List.of(), Set.of(), Set.of(), false);

    @Test
    void anArrivalIsGrantedAndItsGateLiftedWithNoRound() {
        Sequel sequel = decide().sequel();
        gated("p", 0, Map.of());
        assertThat(granted(follow(sequel, arrival("p")))).containsExactly("p");

        grants.add(grant("p", 0));
        answers.add(answer("p", "boot", true, null));
        assertThat(follow(sequel, new News(List.of(), Set.of(), Set.of("n"), false)))
                .singleElement()
                .isInstanceOf(Action.PinPod.class);
    }

    @Test
    void roomIsGivenOnceAndToTheMostUrgent() {
        Sequel sequel = decide().sequel();
        gated("low", 0, Map.of());
        gated("high", 5, Map.of());
        gated("late", 9, Map.of());

        assertThat(granted(follow(sequel, arrival("low", "high")))).containsExactly("high");
        assertThat(follow(sequel, arrival("late"))).isEmpty();
    }

    @Test
    void roomThatIsKeptForANewcomerIsNotGivenAway() {
        running("low", Map.of(), null);
        gated("high", 5, Map.of("berth.dev/vram", "14Gi"));
        Sequel sequel = decide().sequel();
        gated("large", 0, Map.of("berth.dev/vram", "4Gi"));
        gated("small", 0, Map.of("berth.dev/vram", "2Gi"));

        assertThat(granted(follow(sequel, arrival("large", "small")))).containsExactly("low", "small");
    }

    @Test
    void aPodThatTheRoundHasSeenGetsNoSecondGrant() {
        gated("p", 0, Map.of("berth.dev/vram", "1Gi"));

        assertThat(follow(decide().sequel(), arrival("p"))).isEmpty();
    }

    @Test
    void aPodThatMayReplaceAnotherIsLeftToTheRound() {
        Sequel sequel = decide().sequel();
        follow(sequel, new News(List.of(), Set.of("job"), Set.of(), false));
        for (String owner : List.of("job", "other")) {
            pods.put(
                    owner,
                    PodReader.read(pod(owner, Map.of("berth.dev/vram", "1Gi"))
                            .editMetadata()
                            .addNewOwnerReference()
                            .withKind("Job")
                            .withName(owner)
                            .withUid(owner)
                            .withController(true)
                            .endOwnerReference()
                            .endMetadata()
                            .editSpec()
                            .addNewSchedulingGate(Names.SCHEDULING_GATE)
                            .endSpec()
                            .build()));
        }

        assertThat(granted(follow(sequel, arrival("job", "other")))).containsExactly("other");
    }

    @Test
    void anUpsetPlanAdmitsNobody() {
        Sequel sequel = decide().sequel();
        follow(sequel, new News(List.of(), Set.of(), Set.of(), true));
        follow(sequel, NOTHING);
        gated("p", 0, Map.of());

        assertThat(follow(sequel, arrival("p"))).isEmpty();
    }

    private News arrival(String... names) {
        return new News(Stream.of(names).map(pods::get).toList(), Set.of(), Set.of(), false);
    }

    private List<Action> follow(Sequel sequel, News news) {
        return sequel.decide(news, pods, Map.of("n", gpuNode("n", answeredGeneration, grants, answers)));
    }

    private static List<String> granted(List<Action> actions) {
        assertThat(actions).singleElement().isInstanceOf(Action.WriteNode.class);
        return ((Action.WriteNode) actions.getFirst())
                .spec().grants().stream().map(grant -> grant.pod().name()).toList();
    }
}
