package dev.berth.agent;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses AGENT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.berth.agent");

    @Test
    void decisionsTouchNoClientNoFileAndNoLibrary() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "..agent.ledger",
                        "..agent.checkpoint",
                        "..agent.process",
                        "..agent.gpu",
                        "..agent.boost",
                        "..agent.phase",
                        "..agent.power",
                        "..agent.energy",
                        "..agent.watchdog")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "io.fabric8..",
                        "com.fasterxml..",
                        "com.sun.jna..",
                        "java.nio.file..",
                        "..agent.cluster",
                        "..agent.host",
                        "..agent.cpu",
                        "..agent.journal",
                        "..agent.bpf",
                        "..agent.scheduling",
                        "..agent.tuning",
                        "..agent.jobfile",
                        "..agent.nvml",
                        "..agent.signal")
                .check(AGENT);
    }

    @Test
    void onlyTheBindingsUseJna() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..agent.nvml", "..agent.bpf", "..agent.signal", "..agent.jobfile")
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
