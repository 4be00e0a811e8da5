package dev.berth.request;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamespaceKeyTest {
    @Test
    void goodValuesAndOtherPeoplesKeysPass() {
        Map<String, String> annotations = Map.of(
                "berth.dev/vram-quota", " 80 gi",
                "berth.dev/max-priority", "-5",
                "berth.dev/default-priority", "10",
                "berth.dev/default-preemptible", "False",
                "berth.dev/preempts-other-namespaces", "true",
                "example.com/vram-quota", "lots");

        assertThat(NamespaceKey.problems(annotations, Map.of("berth.dev/adopt", "true", "berth.dev/team", "a")))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "vram-quota,80GB,80Gi",
        "vram-quota,'',Gi",
        "max-priority,high,10",
        "default-priority,1.5,10",
        "default-preemptible,yes,true",
        "preempts-other-namespaces,1,true",
        "vram-qouta,80Gi,berth.dev/vram-quota",
        "preempt-other-namespaces,true,berth.dev/preempts-other-namespaces",
        "preemptible,true,berth.dev/default-preemptible",
        "adopt,true,label"
    })
    void aBadAnnotationIsNamedWithWhatToWrite(String key, String value, String advice) {
        assertThat(NamespaceKey.problems(Map.of("berth.dev/" + key, value), Map.of()))
                .singleElement()
                .asString()
                .containsSubsequence("berth.dev/" + key, advice);
    }

    @ParameterizedTest
    @CsvSource({"adopt,True,true", "adopt,enabled,true", "vram-quota,80Gi,annotation"})
    void soIsALabelThatWouldHaveNoEffect(String key, String value, String advice) {
        assertThat(NamespaceKey.problems(Map.of(), Map.of("berth.dev/" + key, value)))
                .singleElement()
                .asString()
                .containsSubsequence("berth.dev/" + key, advice);
    }
}
