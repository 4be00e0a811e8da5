package dev.berth.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

class UsageTableTest {
    @Test
    void theStoredTextIsReadBackUnchanged() {
        String text = ",,T4,,86400000,0,0,0,5,1\nred,q,T4,Job/a,1500,250,4096,2048,70001,8167\n";
        UsageTable table = UsageTable.parse(text);
        assertThat(table.rows())
                .containsEntry(
                        new UsageKey("red", "q", "T4", "Job/a"),
                        new UsageAmounts(1.5, 0.25, 4096, 2048, 70.001, 8.167e-6));
        assertThat(table.text()).isEqualTo(text);
        assertThatIllegalArgumentException().isThrownBy(() -> UsageTable.parse("red,T4,1\n"));
    }

    @Test
    void aNameCannotAddAColumnOrARow() {
        UsageTable table = new UsageTable();
        table.add(new UsageKey("red", "", "T4", UsageKey.safe("a,1\nblue,é" + "x".repeat(100_000))), seconds(1));
        assertThat(table.text()).hasSizeLessThan(400);
        assertThat(UsageTable.parse(table.text()).rows()).isEqualTo(table.rows());
    }

    @Test
    void theSmallestWorkloadsAreMergedBeforeAnyNamespace() {
        UsageTable table = table(20, 50);
        UsageTable limited = table.limitedTo(4000);
        assertThat(limited.text().length()).isBetween(3900, 4000);
        assertThat(limited.rows())
                .containsKey(new UsageKey("ns-0", "", "T4", "Job/49"))
                .doesNotContainKey(new UsageKey("ns-0", "", "T4", "Job/0"));
        table.byNamespace()
                .forEach((namespace, own) ->
                        assertThat(limited.byNamespace().get(namespace).total()).isEqualTo(own.total()));
    }

    @Test
    void tooManyNamespacesAreMergedTooAndTheTotalStays() {
        UsageTable table = table(500, 2);
        UsageTable limited = table.limitedTo(4000);
        assertThat(limited.text()).hasSizeLessThanOrEqualTo(4000);
        assertThat(limited.byNamespace()).containsKey(UsageKey.OTHERS);
        assertThat(limited.total()).isEqualTo(table.total());
    }

    private static UsageTable table(int namespaces, int workloads) {
        UsageTable table = new UsageTable();
        for (int i = 0; i < namespaces * workloads; i++) {
            table.add(
                    new UsageKey("ns-" + i / workloads, "", "T4", "Job/" + i % workloads), seconds(1 + i % workloads));
        }
        return table;
    }

    private static UsageAmounts seconds(double seconds) {
        return new UsageAmounts(seconds, 0, seconds * 1024, 0, seconds * 70, 0);
    }
}
