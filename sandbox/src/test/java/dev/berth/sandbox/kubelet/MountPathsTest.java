package dev.berth.sandbox.kubelet;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MountPathsTest {
    private final MountPaths mounts = new MountPaths(Map.of("/ckpt", "/ckpt/a$1", "/ckpt/inner", "/local/b"));

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /ckpt                  | /ckpt/a$1
            --state=/ckpt/step     | --state=/ckpt/a$1/step
            cat /ckpt/inner/x;     | cat /local/b/x;
            echo >/ckpt/innermost  | echo >/ckpt/a$1/innermost
            /ckpt2 /ckpt.old       | /ckpt2 /ckpt.old
            /data/ckpt ./ckpt      | /data/ckpt ./ckpt
            ${HOME}/ckpt           | ${HOME}/ckpt
            """)
    void rewritesWholePathsOnce(String text, String expected) {
        assertThat(mounts.rewrite(text)).isEqualTo(expected);
    }
}
