package dev.berth.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    @Test
    void renderingAndJudgingTouchNeitherTheClusterNorTheScreenNorTheClock() {
        noClasses()
                .that()
                .haveNameMatching(
                        "dev\\.berth\\.cli\\.(text\\..*|model\\..*|.*\\.(TopReport|TopView|MemoryBar|Explanation|QueueEntry|NearestGpuReport|Cordons|NextPod|AdoptionPreview|ListedCluster|Canary|\\w+Checks|CheckResult|Completion|EnergyReport|UsageReport|WasteReport|TrialReport|FocusExport|UsageRecords|DateRange|PriceList)(\\$.*)?)")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..cli.kube", "..cli.shell", "io.fabric8.kubernetes.client..", "java.net..")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("dev.berth.cli"));
    }
}
