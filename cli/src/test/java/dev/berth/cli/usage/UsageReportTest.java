package dev.berth.cli.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.api.Prices;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Figures;
import dev.berth.cli.text.Json;
import dev.berth.usage.Price;
import dev.berth.usage.UsageAmounts;
import dev.berth.usage.UsageKey;
import dev.berth.usage.UsageTable;
import dev.berth.usage.VramPeak;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class UsageReportTest {
    private static final LocalDate TODAY = LocalDate.parse("2027-03-15");
    private static final Price T4 = new Price(0.5, 0.1, "EUR");
    private static final Prices PRESENT = new Prices("EUR", Map.of("T4", 1.0, "H100", 3.0, "H100-80GB", 4.0), 0);

    private final SortedMap<LocalDate, UsageTable> days = new TreeMap<>();

    @ParameterizedTest
    @EnumSource
    void theRowsOfEveryGroupingAddUpToTheCluster(Grouping by) {
        twoDays();

        UsageReport report = records(false).report(by);

        assertThat(report.rows().getLast().name()).isEqualTo(Grouping.UNALLOCATED);
        assertThat(report.rows().stream()
                        .map(UsageReport.Row::gpuHours)
                        .reduce(BigDecimal::add)
                        .orElseThrow())
                .isEqualByComparingTo("48")
                .isEqualTo(report.total().gpuHours());
        assertThat(report.total().cost()).isEqualByComparingTo("110.4");
        assertThat(records(false).daily(by))
                .extracting(day -> day.total().cost().doubleValue())
                .containsExactly(14.4, 96.0);
    }

    @Test
    void aDayKeepsItsPriceUnlessItIsRepricedAndADayWithoutOneGetsThePresentPrice() {
        twoDays();

        assertThat(costs(records(false).report(Grouping.workload)))
                .containsExactly(
                        Map.entry("b/job/etl", 96.0), Map.entry("a/train", 3.6), Map.entry(Grouping.UNALLOCATED, 10.8));
        assertThat(costs(records(true).report(Grouping.queue)))
                .containsExactly(
                        Map.entry("(no queue)", 96.0), Map.entry("vision", 6.0), Map.entry(Grouping.UNALLOCATED, 18.0));
    }

    @Test
    void jsonHasTheDocumentedFields() {
        twoDays();

        assertThat(Json.tree(records(false).report(Grouping.model))
                        .at("/rows/0")
                        .fieldNames())
                .toIterable()
                .containsExactly(
                        "name", "gpuHours", "idleGpuHours", "grantedGiBHours", "usedGiBHours", "kWh", "co2Kg", "cost");
    }

    @Test
    void costsInTwoCurrenciesAreNotAddedAndAModelWithoutAPriceIsNamed() {
        twoDays();
        add(1, new UsageKey("a", "", "L4", "Pod/x"), 1, VramPeak.NONE);
        assertThat(records(false).report(Grouping.model).warnings())
                .singleElement()
                .asString()
                .contains("L4");

        add(1, new UsageKey("a", "", "T4", "Pod/x", new Price(1, 0, "USD").text()), 1, VramPeak.NONE);
        UsageReport mixed = records(false).report(Grouping.model);

        assertThat(mixed.currency()).isNull();
        assertThat(mixed.total().cost()).isZero();
        assertThat(mixed.warnings()).singleElement().asString().contains("EUR", "USD");
    }

    @Test
    void aNameThatLooksLikeAFormulaStaysText() {
        add(1, new UsageKey("a", "", "-2(3)", "Pod/x"), 1, VramPeak.NONE);

        assertThat(records(false).report(Grouping.model).csv().lines().skip(1))
                .containsExactly("'-2(3),1.000000,0.000000,16.000000,0.000000,1.000000,0.000000,,");
    }

    @Test
    void focusHasAChargeForTimeAndOneForEnergyThatAddUpToTheReport() {
        twoDays();
        StringBuilder text = new StringBuilder();

        new FocusExport("lab", Grouping.workload).write(records(false), text::append);

        List<List<String>> lines = text.toString()
                .lines()
                .map(line -> List.of(line.split(",", -1)))
                .toList();
        List<Map<String, String>> rows = lines.stream()
                .skip(1)
                .map(cells -> IntStream.range(0, cells.size())
                        .boxed()
                        .collect(Collectors.toMap(lines.getFirst()::get, cells::get)))
                .toList();
        assertThat(rows).hasSize(6).allSatisfy(row -> assertThat(row).hasSameSizeAs(lines.getFirst()));
        assertThat(rows.stream()
                        .map(row -> new BigDecimal(row.get("BilledCost")))
                        .reduce(BigDecimal::add)
                        .orElseThrow())
                .isEqualByComparingTo("110.4");
        assertThat(rows.get(2))
                .containsAllEntriesOf(Map.of(
                        "BillingPeriodStart",
                        "2027-03-01T00:00:00Z",
                        "BillingPeriodEnd",
                        "2027-04-01T00:00:00Z",
                        "ChargePeriodEnd",
                        "2027-03-02T00:00:00Z",
                        "PricingQuantity",
                        "6.000000",
                        "PricingUnit",
                        "GPU-Hours",
                        "ListUnitPrice",
                        "0.5",
                        "BillingCurrency",
                        "EUR",
                        "SubAccountId",
                        "a",
                        "ResourceId",
                        "a/train",
                        "ChargeClass",
                        ""));
    }

    @Test
    void wasteIsMeasuredAgainstTheHighestPeakOfTheRangeAndTheLargestComesFirst() {
        add(1, new UsageKey("a", "", "T4", "Job/small"), 1, VramPeak.of(16_384, 1000, 16_384));
        add(1, new UsageKey("a", "", "T4", "Job/big"), 10, VramPeak.of(16_384, 1000, 16_384));
        add(2, new UsageKey("a", "", "T4", "Job/big"), 10, VramPeak.of(16_384, 3200, 16_384));
        add(2, new UsageKey("a", "", "T4", "Job/full"), 10, VramPeak.of(16_384, 16_000, 16_384));
        add(2, new UsageKey("a", "", "T4", "Job/unmeasured"), 10, VramPeak.NONE);

        List<WasteReport.Row> rows = records(false).waste().rows();

        assertThat(rows).extracting(WasteReport.Row::name).containsExactly("job/big", "job/small");
        assertThat(rows.getFirst())
                .isEqualTo(new WasteReport.Row(
                        "a", "job/big", 16_384, 3200, "4Gi", Figures.exact(240), Figures.exact(15), Figures.exact(15)));
    }

    @Test
    void aGrantThatWasNeverUsedIsAllWasteButABusyWorkloadWithoutAPeakIsNot() {
        VramPeak noPeak = VramPeak.of(16_384, 0, 16_384);
        add(1, new UsageKey("a", "", "T4", "Job/busy"), 10, noPeak);
        add(
                1,
                new UsageKey("a", "", "T4", "Pod/notebook"),
                new UsageAmounts(3600, 3600, 3600 * 16_384, 0, 0, 0)
                        .withVram(noPeak)
                        .times(24));

        assertThat(records(false).waste().rows())
                .containsExactly(new WasteReport.Row(
                        "a", "notebook", 16_384, 0, null, Figures.exact(384), Figures.exact(24), Figures.exact(24)));
    }

    @Test
    void theWasteOfAModelWithoutAPriceHasNoCost() {
        add(1, new UsageKey("a", "", "T4", "Job/priced"), 2, VramPeak.of(16_384, 3200, 16_384));
        add(1, new UsageKey("a", "", "L4", "Job/unpriced"), 1, VramPeak.of(16_384, 3200, 16_384));

        WasteReport report = records(false).waste();

        assertThat(report.rows()).extracting(WasteReport.Row::wastedCost).containsExactly(Figures.exact(1.5), null);
        assertThat(report.csv().lines().toList().getLast()).endsWith(",0.750000,,");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void onTheDayOfARightSizingOnlyTheHoursOfTheLargeGrantAreWaste(int gpus) {
        for (int hour = 0; hour < 24; hour++) {
            long grantMiB = hour == 0 ? 10_240 : 2560;
            add(
                    1,
                    new UsageKey("a", "", "T4", "Job/train"),
                    new UsageAmounts(grantMiB / 16_384.0, 0, (double) grantMiB, 2048, 0, 0)
                            .withVram(VramPeak.of(grantMiB, 2048, 16_384))
                            .times(3600 * gpus));
            days.replaceAll((_, table) -> UsageTable.parse(table.text()));
        }

        WasteReport.Row row = records(false).waste().rows().getFirst();

        assertThat(row.wastedGiBHours()).isEqualTo(Figures.exact(7.5 * gpus));
        assertThat(row.wastedGpuHours()).isEqualTo(Figures.exact(7.5 / 16 * gpus));
    }

    @Test
    void aStoredRowWithoutItsGrantTimeHadOneSizeOfGrant() {
        days.put(TODAY, UsageTable.parse("a,,T4,Job/train,2250000,0,36864000,0,0,0,,10240,2048,2560\n"));

        assertThat(records(false).waste().rows().getFirst().wastedGiBHours()).isEqualTo(Figures.exact(7.5));
    }

    @ParameterizedTest
    @CsvSource({
        ",,2027-03-01,2027-03-15",
        "2026-12,2027-2,2026-12-01,2027-02-28",
        ",2027-01,2027-01-01,2027-01-31",
        "Yesterday,,2027-03-14,2027-03-15",
        "' 2027-1-5 ',2027-01-05,2027-01-05,2027-01-05"
    })
    void aRangeIncludesBothEnds(String from, String to, LocalDate first, LocalDate last) {
        assertThat(DateRange.parse(Optional.ofNullable(from), Optional.ofNullable(to), TODAY))
                .isEqualTo(new DateRange(first, last));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "01/02/2027",
                "1.2.27",
                "27-01-02",
                "2027-02-30",
                "2027-13",
                "2027",
                "",
                "last month",
                "2027-01-05T10:00:00+02:00",
                "2027-03-16"
            })
    void aBadOrAmbiguousDateIsRefusedWithAnExample(String from) {
        assertThatThrownBy(() -> DateRange.parse(Optional.of(from), Optional.empty(), TODAY))
                .isInstanceOf(CliException.class)
                .hasMessageContainingAll("--from", "2027-03-15");
    }

    @Test
    void thePartsOfALongRangeCoverEachDayOnce() {
        DateRange range = new DateRange(TODAY.minusDays(34), TODAY);

        for (int parts : List.of(1, 3, 5)) {
            assertThat(range.split(parts, 10).reversed().stream()
                            .flatMap(part -> part.from().datesUntil(part.to().plusDays(1))))
                    .containsExactlyElementsOf(
                            range.from().datesUntil(TODAY.plusDays(1)).toList());
        }
    }

    private void twoDays() {
        add(1, new UsageKey("a", "vision", "Tesla T4", "GpuWorkload/train", T4.text()), 6, VramPeak.NONE);
        add(1, new UsageKey("", "", "Tesla T4", "", T4.text()), 18, VramPeak.NONE);
        add(2, new UsageKey("b", "", "NVIDIA H100 80GB HBM3", "Job/etl"), 24, VramPeak.NONE);
    }

    /** Each GPU-hour comes with 16 GiB and 1 kWh. */
    private void add(int day, UsageKey key, double hours, VramPeak vram) {
        add(
                day,
                key,
                new UsageAmounts(3600, 0, 3600 * 16_384, 0, 3_600_000, 0)
                        .withVram(vram)
                        .times(hours));
    }

    private void add(int day, UsageKey key, UsageAmounts amounts) {
        days.computeIfAbsent(TODAY.withDayOfMonth(day), _ -> new UsageTable()).add(key, amounts);
    }

    private UsageRecords records(boolean reprice) {
        SortedMap<LocalDate, String> texts = new TreeMap<>();
        days.forEach((day, table) -> texts.put(day, table.text()));
        return new UsageRecords(
                new DateRange(TODAY.withDayOfMonth(1), TODAY),
                Optional.empty(),
                texts,
                new PriceList(List.of(PRESENT), reprice));
    }

    private static List<Map.Entry<String, Double>> costs(UsageReport report) {
        return report.rows().stream()
                .map(row -> Map.entry(row.name(), row.cost().doubleValue()))
                .toList();
    }
}
