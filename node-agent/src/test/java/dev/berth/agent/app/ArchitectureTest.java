package dev.berth.agent.app;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.berth.agent.host.Journal;
import dev.berth.agent.host.PodCgroups;
import dev.berth.agent.host.ProcFiles;
import dev.berth.agent.host.SharedFolders;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses AGENT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.berth.agent");

    /** Each feature, and the features that it may use. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            host       |
            gpu        | host
            event      | gpu
            telemetry  | host gpu
            admission  | host gpu
            checkpoint | host gpu event admission
            watchdog   | host gpu event admission checkpoint
            cpu        | host gpu telemetry
            power      | host gpu telemetry cpu
            cap        | host gpu
            dra        | host gpu admission cap
            unmanaged  | host gpu admission
            freeze     | host gpu event admission checkpoint telemetry cap
            kube       | unmanaged host gpu event admission checkpoint dra
            """)
    void aFeatureUsesOnlyTheListedPackages(String feature, String allowed) {
        String[] usable = Stream.of(
                        (feature + " " + Objects.toString(allowed, "")).strip().split(" "))
                .map(name -> "dev.berth.agent." + name + "..")
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage(usable[0])
                .should()
                .dependOnClassesThat(resideInAPackage("dev.berth.agent..").and(resideOutsideOfPackages(usable)))
                .check(AGENT);
    }

    @Test
    void decisionsTouchNoClientNoFileAndNoLibrary() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..agent.admission",
                        "..agent.checkpoint..",
                        "..agent.freeze",
                        "..agent.gpu",
                        "..agent.gpu.health",
                        "..agent.telemetry.phase",
                        "..agent.power.plan",
                        "..agent.power.energy",
                        "..agent.unmanaged",
                        "..agent.watchdog")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "io.fabric8..",
                                "com.fasterxml..",
                                "java.nio.file..",
                                "..agent.gpu.nvml",
                                "..agent.power.tuning")
                        .or(belongToAnyOf(ProcFiles.class, SharedFolders.class, PodCgroups.class, Journal.class)))
                .check(AGENT);
    }

    @Test
    void onlyTheBindingsUseJna() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..agent.gpu.nvml", "..agent.cpu.bpf", "..agent.host")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("com.sun.jna..")
                .check(AGENT);
    }

    @Test
    void noStaticFieldIsAssignedTwice() {
        fields().that().areStatic().should().beFinal().check(AGENT);
    }
}
