package dev.berth.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequestParserTest {
    @ParameterizedTest
    @CsvSource({
        "4Gi,4096",
        "4096Mi,4096",
        "4GiB,4096",
        "4gi,4096",
        "'4 Gi',4096",
        "' 4Gi ',4096",
        "'4\u00a0Gi',4096",
        "1.5Gi,1536",
        "4G,3815",
        "500M,477",
        ".5Gi,512",
        "1Ki,1",
        "1Ti,1048576"
    })
    void readsSizes(String text, long mib) {
        assertThat(parse(RequestKey.VRAM, text).vram()).isEqualTo(new Vram.Size(mib));
    }

    @ParameterizedTest
    @CsvSource({
        "4096,4096Mi",
        "16,16Gi",
        "4294967296,4Gi",
        "4GB,4Gi",
        "4g,4Gi",
        "500m,500Mi",
        "500MB,500Mi",
        "'1,5Gi',1.5Gi",
        "'4,096Mi',4096Mi"
    })
    void refusesAmbiguousSizesWithTheProbableSpelling(String text, String meant) {
        assertThatThrownBy(() -> parse(RequestKey.VRAM, text))
                .hasMessageContainingAll(
                        "berth.dev/vram: \"" + text + "\" is ambiguous", "did you mean " + meant + "?");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "0",
                "0Gi",
                "-1Gi",
                "99999999999999999999Gi",
                "9Ei",
                "1e999999999",
                "lots",
                "NaN",
                "",
                "1.2.3Gi",
                "4Xi",
                "0%",
                "150%",
                "-5%",
                "%"
            })
    void refusesOtherSizesWithAnExample(String text) {
        assertThatThrownBy(() -> parse(RequestKey.VRAM, text))
                .hasMessageStartingWith("berth.dev/vram: \"" + text + "\" ")
                .hasMessageMatching(".*such as (4Gi|50%).*");
    }

    @Test
    void aPercentageIsRoundedDown() {
        assertThat(parse(RequestKey.VRAM, "50 %").vram().on(14971)).isEqualTo(7485);
        assertThat(parse(RequestKey.VRAM, "12.5%").vram().on(1000)).isEqualTo(125);
    }

    @Test
    void takesWordsInAnyCase() {
        assertThat(parse(RequestKey.SHARING, "shared").exclusive()).isFalse();
        assertThat(parse(RequestKey.CHECKPOINT_SIGNAL, "usr1").signal()).contains(CheckpointSignal.SIGUSR1);
        assertThat(parse(RequestKey.PREEMPTIBLE, "True").preemptible()).contains(true);
        assertThat(parse(RequestKey.CHECKPOINT_GRACE, "1m 30S").checkpointGrace())
                .isEqualTo(Duration.ofSeconds(90));
    }

    @Test
    void sharesOnlyWhenVramIsStated() {
        assertThat(parse(RequestKey.VRAM, "1Gi").exclusive()).isFalse();
        assertThat(parse(RequestKey.GPUS, "2"))
                .isEqualTo(new GpuRequest(
                        new Vram.WholeGpu(),
                        2,
                        Optional.empty(),
                        true,
                        GpuModels.ANY,
                        Optional.empty(),
                        Optional.empty(),
                        Duration.ofSeconds(30),
                        List.of(),
                        true,
                        false,
                        Optional.empty()));
    }

    @ParameterizedTest
    @CsvSource({
        "CHECKPOINT_SIGNAL,SIGKILL,SIGUSR1",
        "CHECKPOINT_SIGNAL,SIGSTOP,SIGUSR1",
        "CHECKPOINT_GRACE,30,30s",
        "CHECKPOINT_GRACE,-1s,30s",
        "GPUS,0,2",
        "GPUS,0.5,2",
        "GPUS,65,2",
        "PRIORITY,2147483648,10",
        "PRIORITY,high,10",
        "SHARING,yes,Shared",
        "PREEMPTIBLE,maybe,true",
        "GPU_MODELS,A100|H100,'A100,H100'",
        "CONTAINERS,',',trainer"
    })
    void namesTheKeyTheValueAndAGoodOne(RequestKey key, String text, String good) {
        assertThatThrownBy(() -> parse(key, text))
                .hasMessageContainingAll(key.annotation() + ": \"" + text + "\"", good);
    }

    @Test
    void namesEveryMistakeAtOnce() {
        assertThatThrownBy(() ->
                        RequestParser.parse(Map.of(RequestKey.VRAM, "x", RequestKey.GPUS, "y"), RequestKey::field))
                .hasMessageContainingAll("spec.vram", "spec.gpus");
    }

    @Test
    void keepsWhatWasTypedOnOneShortLine() {
        assertThatThrownBy(() -> parse(RequestKey.VRAM, "4\n\u001b[2J" + "x".repeat(5000)))
                .message()
                .contains("4\\u000a\\u001b[2J")
                .hasSizeLessThan(200);
    }

    @ParameterizedTest
    @CsvSource({
        "A10,NVIDIA A100-SXM4-80GB,false",
        "A10,NVIDIA A10G,false",
        "a10,NVIDIA A10,true",
        "'T4, A100',NVIDIA A100-SXM4-80GB,true",
        "A100-80GB,NVIDIA A100-SXM4-80GB,true",
        "A100-40GB,NVIDIA A100-SXM4-80GB,false",
        "RTX3090,NVIDIA GeForce RTX 3090,true",
        "L4,NVIDIA L40S,false",
        "L40,NVIDIA L40S,false",
        "NVIDIA-Tesla T4,Tesla T4,true",
        "NVIDIA-NVIDIA A10,NVIDIA A10,true",
        "nvidia-tesla-a100,NVIDIA A100-SXM4-40GB,true",
        "nvidia-tesla-a100,Tesla T4,false",
        "Tesla,NVIDIA A10,false",
        "NVIDIA,Tesla T4,true",
        "~L40,NVIDIA L40S,true",
        "~a100-sxm,NVIDIA A100-SXM4-80GB,true",
        "~A100-SXM,NVIDIA A100-PCIE-40GB,false",
        "~A10,NVIDIA A100-SXM4-80GB,false",
        "~090,NVIDIA GeForce RTX 3090,false",
        "!T4,Tesla T4,false",
        "!T4,NVIDIA A10,true",
        "'A100,!~40G',NVIDIA A100-SXM4-40GB,false",
        "'A100,!~40G',NVIDIA A100-SXM4-80GB,true",
        "'A100,!~40G',Tesla T4,false"
    })
    void matchesModelsInEachSpelling(String wanted, String product, boolean accepted) {
        assertThat(parse(RequestKey.GPU_MODELS, wanted).models().accept(product))
                .isEqualTo(accepted);
    }

    @ParameterizedTest
    @CsvSource({"vrma,vram", "VRAM,vram", "gpu,gpus", "gpuModels,gpu-models", "prio,priority"})
    void suggestsTheKeyThatWasMeant(String typed, String meant) {
        assertThat(Spelling.nearest(
                        "berth.dev/" + typed,
                        Arrays.stream(RequestKey.values())
                                .map(RequestKey::annotation)
                                .toList()))
                .isEqualTo("berth.dev/" + meant);
    }

    private static GpuRequest parse(RequestKey key, String text) {
        return RequestParser.parse(Map.of(key, text), RequestKey::annotation);
    }
}
