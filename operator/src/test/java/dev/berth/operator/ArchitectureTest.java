package dev.berth.operator;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.fabric8.kubernetes.api.model.Condition;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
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
                                "..operator.client")
                        .and(not(equivalentTo(Condition.class))))
                .orShould()
                .callMethod(Instant.class, "now")
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("dev.berth"));
    }
}
