package dev.berth.cli.dashboard;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.cli.Samples;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import org.junit.jupiter.api.Test;

class RowsTest {
    @Test
    void onlyAnAcceptedGrantThatIsNotFrozenIsOnItsGpusBar() {
        JsonNode gpus = Rows.node(object("{}", """
                {'gpus': [{'uuid': 'a'}, {'uuid': 'b'}],
                 'grants': [{'accepted': true, 'pod': {'name': 'runs'}, 'gpus': [{'uuid': 'a'}]},
                            {'accepted': true, 'pod': {'name': 'thaws'}, 'freeze': {'state': 'Thawing'}, 'gpus': [{'uuid': 'a'}]},
                            {'accepted': true, 'pod': {'name': 'frozen'}, 'freeze': {'state': 'Frozen'}, 'gpus': [{'uuid': 'a'}]},
                            {'accepted': false, 'pod': {'name': 'refused'}, 'gpus': [{'uuid': 'a'}]}],
                 'unmanagedPods': [{'pod': {'name': 'observed'}, 'gpus': [{'uuid': 'b'}]}]}""")).path("gpus");

        assertThat(gpus.at("/0/grants").findValuesAsText("name")).containsExactly("runs", "thaws");
        assertThat(gpus.at("/0/frozen").findValuesAsText("name")).containsExactly("frozen");
        assertThat(gpus.at("/1").findValuesAsText("name")).containsExactly("observed");
    }

    @Test
    void aWorkloadKeepsAStateThatIsNewAndLosesItsTemplate() {
        JsonNode row = Rows.workload(object("{'template': {'env': 'a-secret'}}", "{'state': 'Novel'}"));

        assertThat(row.path("state").asText()).isEqualTo("Novel");
        assertThat(row.toString()).doesNotContain("a-secret");
    }

    private static WatchedObject object(String spec, String status) {
        return new WatchedObject(
                new ObjectMetaBuilder().withName("n").build(), Samples.json(spec), Samples.json(status));
    }
}
