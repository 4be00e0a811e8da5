package dev.berth.operator.gang;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.operator.client.OperatorEvent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GangSizesTest {
    private static final String GROUP = "scheduling.x-k8s.io/pod-group: g";
    private static final String PATH = "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/ns/podgroups/g";

    private final GangSources cluster = new GangSources();

    @Test
    void theSizeIsReadAgainWhileAMemberWaitsAndNotWhileTheGangRuns() {
        cluster.objects.put(PATH, "spec: {minMember: 2}");
        cluster.gated("p", "", GROUP, "");
        assertThat(cluster.ask("p")).isInstanceOf(GangSizes.Minimum.Unknown.class);
        cluster.pass(40);
        assertThat(cluster.changes).containsExactly(cluster.gangOf("p").key());

        cluster.objects.put(PATH, "spec: {minMember: 3}");
        cluster.pass(30);
        assertThat(cluster.changes).hasSize(2);
        assertThat(cluster.ask("p")).isEqualTo(known(3));

        cluster.running("p", GROUP);
        cluster.requests.clear();
        cluster.pass(100);
        assertThat(cluster.gpuPods("p")).isEqualTo(3);
        assertThat(cluster.requests).isEmpty();
    }

    @Test
    void aGangThatStartsAfreshWaitsForAFreshSize() {
        cluster.objects.put(PATH, "spec: {minMember: 2}");
        cluster.running("p", GROUP);
        assertThat(cluster.gpuPods("p")).isEqualTo(2);
        cluster.pass(100);

        cluster.objects.put(PATH, "spec: {minMember: 5}");
        cluster.gated("p", "", GROUP, "");

        assertThat(cluster.ask("p")).isInstanceOf(GangSizes.Minimum.Unknown.class);
        assertThat(cluster.gpuPods("p")).isEqualTo(5);
    }

    @Test
    void anObjectThatStaysMissingMeansAGangOfOneUntilItAppears() {
        cluster.gated("p", "", GROUP, "");
        cluster.ask("p");
        cluster.pass(29);
        assertThat(cluster.ask("p")).isInstanceOf(GangSizes.Minimum.Unknown.class);

        cluster.pass(3);
        assertThat(cluster.ask("p")).isEqualTo(known(1));
        cluster.pass(100);
        assertThat(cluster.events).containsExactly(OperatorEvent.GangSizeUnknown);

        cluster.objects.put(PATH, "spec: {minMember: 2}");
        cluster.pass(31);
        assertThat(cluster.ask("p")).isEqualTo(known(2));
    }

    @ParameterizedTest
    @ValueSource(ints = {403, 503})
    void anObjectThatCannotBeReadNeverSplitsTheGang(int code) {
        cluster.missingCode = code;
        cluster.gated("p", "", GROUP, "");
        cluster.ask("p");
        cluster.pass(100);

        assertThat(((GangSizes.Minimum.Unknown) cluster.ask("p")).why()).contains("PodGroup g", Integer.toString(code));
    }

    @Test
    void aForgottenGangIsNotReadAgain() {
        cluster.gated("p", "", GROUP, "");
        cluster.ask("p");
        cluster.pass(1);
        cluster.sizes.forget(cluster.gangOf("p").key());
        cluster.pass(100);

        assertThat(cluster.requests).hasSize(1);
    }

    @Test
    void aJobsLastPodsNeedNotWaitForPodsThatWillNeverExist() {
        cluster.gated("p", "job", "", "berth.dev/gang-size: '4'");
        cluster.put(
                "batch/v1",
                "Job",
                "job",
                "namespace: ns",
                "spec: {completions: 10}, status: {succeeded: 4, failedIndexes: '1,3-5'}");

        assertThat(cluster.changes).containsExactly(cluster.gangOf("p").key());
        assertThat(cluster.ask("p")).isEqualTo(new GangSizes.Minimum.Known(4, 2));
    }

    @Test
    void aJobThatIsOnlyAPartOfANamedGangDoesNotCapIt() {
        cluster.gated("p", "job", "", "berth.dev/gang-size: '4', berth.dev/gang: g");
        cluster.put("batch/v1", "Job", "job", "namespace: ns", "spec: {completions: 2}");

        assertThat(cluster.ask("p")).isEqualTo(known(4));
    }

    private static GangSizes.Minimum known(int gpuPods) {
        return new GangSizes.Minimum.Known(gpuPods, Integer.MAX_VALUE);
    }
}
