package dev.berth.generate;

import io.fabric8.crdv2.generator.CRDGenerator;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes {@code crds/manifests/} and {@code docs/reference.md} under the folder that it is given. */
public final class Generate {
    private Generate() {}

    public static void main(String[] args) throws IOException {
        Path root = Path.of(args[0]);
        Path manifests = Files.createDirectories(root.resolve("crds/manifests"));
        new CRDGenerator()
                .customResourceClasses(CrdFinisher.KINDS)
                .withPostProcessor(new CrdFinisher())
                .withMinQuotes(true)
                .inOutputDir(manifests.toFile())
                .generate();
        Files.writeString(
                Files.createDirectories(root.resolve("docs")).resolve("reference.md"), Reference.from(manifests));
    }
}
