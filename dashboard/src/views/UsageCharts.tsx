import { Chart } from "../components/Chart.tsx";
import { Select } from "../components/filters.tsx";
import { Card, Key } from "../components/layout.tsx";
import { amount } from "../format.ts";
import { allocated, sum, UNALLOCATED, type Usage } from "../model.ts";
import { NEUTRAL, namespaceColour, seriesColour } from "../theme.ts";

const DAY_MILLIS = 86_400_000;
const MOST_DAYS = 450;
const FIGURES = { gpuHours: "GPU-hours", idleGpuHours: "Idle GPU-hours", cost: "Cost", kWh: "kWh", co2Kg: "CO2 in kg" };

type Day = Usage["days"][number];

interface Series {
  label: string;
  colour: string;
  value: (day: Day) => number;
}

/** Every day of the range, so that one with no record is a gap. A range longer than the records is cut to them. */
function calendar({ report, days }: Usage) {
  const long = Date.parse(report.to) - Date.parse(report.from) > MOST_DAYS * DAY_MILLIS;
  const first = Date.parse((long && days[0]?.day) || report.from);
  const last = Date.parse((long && days.at(-1)?.day) || report.to);
  return Array.from({ length: (last - first) / DAY_MILLIS + 1 }, (_, i) => new Date(first + i * DAY_MILLIS));
}

function DailyBars({ usage, label, series }: { usage: Usage; label: string; series: Series[] }) {
  const dates = calendar(usage);
  const recorded = new Map(usage.days.map((day) => [Date.parse(day.day), day]));
  const days = dates.map((date) => recorded.get(date.getTime()));
  return (
    <>
      <Chart
        label={label}
        config={{
          type: "bar",
          data: {
            labels: dates.map((date) =>
              date.toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" }),
            ),
            datasets: series.map((each) => ({
              label: each.label,
              data: days.map((day) => (day ? each.value(day) : null)),
              backgroundColor: each.colour,
              maxBarThickness: 48,
            })),
          },
          options: {
            interaction: { mode: "index", intersect: false },
            scales: {
              x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } },
              y: { stacked: true, border: { display: false }, ticks: { maxTicksLimit: 6 } },
            },
            plugins: {
              tooltip: { callbacks: { label: (item) => `${item.dataset.label}: ${amount(item.parsed.y ?? 0)}` } },
            },
          },
        }}
      />
      <div class="legend">
        {series.map((each) => (
          <Key key={each.label} colour={each.colour}>
            {each.label}
          </Key>
        ))}
      </div>
    </>
  );
}

export function UsageCharts({ usage, query }: { usage: Usage; query: URLSearchParams }) {
  const asked = query.get("chart") ?? "";
  const figure = (Object.hasOwn(FIGURES, asked) ? asked : "gpuHours") as keyof typeof FIGURES;
  const ofRow = (name: string) => (day: Day) => day.rows.find((row) => row.name === name)?.[figure] ?? 0;
  // A namespace keeps the colour that it has in the other views, unless two would then share one.
  const familiar = usage.report.by === "namespace" ? [...new Set(usage.charted.map(namespaceColour))] : [];
  const colours = familiar.length === usage.charted.length ? familiar : [];
  const groups: Series[] = usage.charted.map((name, i) => ({
    label: name,
    colour: colours[i] ?? seriesColour(i),
    value: ofRow(name),
  }));
  const names = usage.report.rows.map((row) => row.name);
  if (names.some((name) => name !== UNALLOCATED && !usage.charted.includes(name))) {
    const value = (day: Day) => Math.max(0, day.total[figure] - sum(day.rows, (row) => row[figure]));
    groups.push({ label: "All others", colour: NEUTRAL, value });
  }
  if (names.includes(UNALLOCATED))
    groups.push({ label: "Unallocated", colour: `${NEUTRAL}40`, value: ofRow(UNALLOCATED) });
  const used = (day: Day) => allocated(day, "usedGiBHours");
  const vram: Series[] = [
    { label: "Used", colour: seriesColour(0), value: used },
    {
      label: "Granted, not used",
      colour: `${seriesColour(0)}40`,
      value: (day) => Math.max(0, allocated(day, "grantedGiBHours") - used(day)),
    },
  ];
  const choice = (
    <Select
      query={query}
      name="chart"
      label="Charted figure"
      unset={FIGURES.gpuHours}
      choices={Object.entries(FIGURES).slice(1)}
    />
  );
  return (
    <div class="columns">
      <Card title={`${FIGURES[figure]} each day`} note={choice}>
        <DailyBars
          usage={usage}
          series={groups}
          label={`${FIGURES[figure]} of each day. The report below has the totals.`}
        />
      </Card>
      <Card title="VRAM each day" note="GiB-hours">
        <DailyBars
          usage={usage}
          series={vram}
          label="VRAM granted and used on each day. The report below has the totals."
        />
      </Card>
    </div>
  );
}
