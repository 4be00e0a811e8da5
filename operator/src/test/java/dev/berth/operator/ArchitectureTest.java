package dev.berth.operator;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
    private static final JavaClasses OPERATOR = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("dev.berth.operator", "dev.berth.request");

    /** Each package, and the packages that it may use. Only {@code app} uses all of them. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            placement |
            queue     | placement
            scheduler | placement queue
            cache     | placement
            client    | cache queue
            usage     | cache placement
            node      | cache placement queue client usage
            binding   | cache placement queue client node scheduler
            gang      | cache placement queue client scheduler binding workload
            workload  | cache placement queue client node scheduler binding usage
            gpuqueue  | cache placement queue client scheduler binding
            eviction  | cache placement queue client node scheduler binding workload gang
            autoscaling | cache placement queue client scheduler
            webhook   | cache placement client node binding eviction
            """)
    void aPackageUsesOnlyTheListedPackages(String feature, String allowed) {
        String[] usable = Stream.of(
                        (feature + " " + Objects.toString(allowed, "")).strip().split(" "))
                .map(name -> "dev.berth.operator." + name + "..")
                .toArray(String[]::new);

        noClasses()
                .that()
                .resideInAPackage(usable[0])
                .should()
                .dependOnClassesThat(resideInAPackage("dev.berth.operator..").and(resideOutsideOfPackages(usable)))
                .check(OPERATOR);
    }

    /** The one class of fabric8's that they may name is Condition, a plain value that is part of every status. */
    @Test
    void decisionsUseNoClientNoNativeCodeAndNoClock() {
        noClasses()
                .that()
                .resideInAnyPackage("..request", "..placement..", "..operator.queue", "..scheduler", "..usage")
                .or()
                .haveNameMatching(
                        ".*(StateMachine|ExitRules|ManagedLifecycle|MirrorStatus|StatusBuilder|CheckpointOutcome|Injection)")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "io.fabric8..",
                                "io.javaoperatorsdk..",
                                "com.sun.jna..",
                                "java.net..",
                                "java.nio.file..",
                                "..operator.client",
                                "dev.berth.kube")
                        .and(not(equivalentTo(Condition.class))))
                .orShould()
                .callMethod(Instant.class, "now")
                .check(OPERATOR);
    }
}
