import { useState } from "preact/hooks";
import { request, usePolled } from "../api.ts";
import { type Option, paged, Select } from "../components/filters.tsx";
import { Icon } from "../components/Icon.tsx";
import { Card, Heading, Meter, Stat, Table } from "../components/layout.tsx";
import { Failure, Loading, Notice } from "../components/Notice.tsx";
import { amount, memory, money, number, percent, sentence } from "../format.ts";
import { allocated, type Tables, type Usage } from "../model.ts";
import { setQuery, workloadLink } from "../route.ts";
import { UsageCharts } from "./UsageCharts.tsx";

const REFRESH_MILLIS = 60_000;
const ROWS_PER_PAGE = 20;
const GROUPINGS = ["queue", "workload", "model"].map((by): Option => [by, `By ${by}`]);
const REPORT_FIGURES = ["GPU-hours", "Idle GPU-hours", "Granted GiB-h", "Used GiB-h", "kWh", "CO2 kg", "Cost"];
const WASTE_FIGURES = ["Granted", "Peak", "Suggested", "Wasted GiB-h", "GPU-hours", "Cost"];

/** It fetches the file itself, so that an error is shown and is never saved as the report. */
function Download({ label, path, file }: { label: string; path: string; file: string }) {
  const [error, setError] = useState("");
  const download = async () => {
    try {
      const href = URL.createObjectURL(await (await request(path)).blob());
      Object.assign(document.createElement("a"), { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), REFRESH_MILLIS);
      setError("");
    } catch (failure) {
      setError(sentence((failure as Error).message));
    }
  };
  return (
    <span class="controls">
      {error && (
        <span class="trouble" data-tone="bad" role="alert">
          {error}
        </span>
      )}
      <button type="button" onClick={download}>
        <Icon name="download" />
        {label}
      </button>
    </span>
  );
}

function Totals({ usage: { report } }: { usage: Usage }) {
  const held = allocated(report, "gpuHours");
  const idle = allocated(report, "idleGpuHours");
  const granted = allocated(report, "grantedGiBHours");
  const used = allocated(report, "usedGiBHours");
  const { total, currency } = report;
  const ofCluster = !report.namespace;
  return (
    <div class="stats">
      <Stat
        label="Cost"
        value={money(total.cost, currency)}
        note={currency ? `${money(allocated(report, "cost"), currency)} by workloads` : "No price is known"}
      />
      <Stat
        label="GPU-hours held"
        value={amount(held)}
        note={ofCluster ? `${percent(held, total.gpuHours)} of the cluster` : `in ${report.namespace}`}
        of={ofCluster ? [held, total.gpuHours] : undefined}
      />
      <Stat label="Held while idle" value={percent(idle, held)} note={`${amount(idle)} GPU-hours`} of={[idle, held]} />
      <Stat
        label="Granted VRAM used"
        value={percent(used, granted)}
        note={`${amount(used)} of ${amount(granted)} GiB-h`}
        of={[used, granted]}
      />
      <Stat label="Energy" value={`${amount(total.kWh)} kWh`} note={`${amount(total.co2Kg)} kg of CO2`} />
    </div>
  );
}

function Report({ usage: { report }, query, range }: { usage: Usage; query: URLSearchParams; range: string }) {
  const { shown, pager } = paged(report.rows, query, ROWS_PER_PAGE, "rows");
  const file = `berth-usage-by-${report.by}-${report.from}-${report.to}.csv`;
  return (
    <Card title="Report" note={<Download label="Download CSV" path={`usage.csv?${range}`} file={file} />}>
      <Table
        columns={[report.by.replace(/^./, (first) => first.toUpperCase()), "Part of the GPU-hours", ...REPORT_FIGURES]}
        figures={REPORT_FIGURES}
      >
        {[...shown, report.total].map((row) => (
          <tr key={row === report.total ? "" : row.name} class={row === report.total ? "total" : undefined}>
            <th scope="row">{row.name}</th>
            <td>{row !== report.total && <Meter part={row.gpuHours} whole={report.total.gpuHours} />}</td>
            {[row.gpuHours, row.idleGpuHours, row.grantedGiBHours, row.usedGiBHours, row.kWh, row.co2Kg].map(
              (value, i) => (
                <td key={REPORT_FIGURES[i]} class="figure">
                  {amount(value)}
                </td>
              ),
            )}
            <td class="figure">{money(row.cost, report.currency)}</td>
          </tr>
        ))}
      </Table>
      {pager}
    </Card>
  );
}

function Waste({
  usage: { report, waste, wasteCount },
  tables,
  range,
}: {
  usage: Usage;
  tables: Tables;
  range: string;
}) {
  if (waste.length === 0) {
    return (
      <Card title="Waste">
        <Notice icon="done" title="No workload is recorded with more memory than it needed" />
      </Card>
    );
  }
  const file = `berth-waste-${report.from}-${report.to}.csv`;
  return (
    <Card title="Waste" note={<Download label="Download the waste list" path={`waste.csv?${range}`} file={file} />}>
      <Table columns={["Workload", "Peak against its grant", ...WASTE_FIGURES]} figures={WASTE_FIGURES}>
        {waste.map((row) => (
          <tr key={`${row.namespace}/${row.name}`}>
            <th scope="row">
              {tables.gpuworkloads.has(`${row.namespace}/${row.name}`) ? (
                <a href={workloadLink(row)}>{row.name}</a>
              ) : (
                row.name
              )}
              <small>{row.namespace}</small>
            </th>
            <td>
              <Meter part={row.peakVramMiB} whole={row.grantedVramMiB} />
            </td>
            <td class="figure">{memory(row.grantedVramMiB)}</td>
            <td class="figure">{memory(row.peakVramMiB)}</td>
            <td class="figure strong">{row.suggestedVram ?? "No GPU"}</td>
            <td class="figure">{amount(row.wastedGiBHours)}</td>
            <td class="figure">{amount(row.wastedGpuHours)}</td>
            <td class="figure">{money(row.wastedCost, report.currency)}</td>
          </tr>
        ))}
      </Table>
      {wasteCount > waste.length && (
        <p class="pager muted">
          These are the largest {waste.length}. The download has all {number(wasteCount)}.
        </p>
      )}
    </Card>
  );
}

/** The field is not rewritten while a date is being typed, and shows the report's own day when the URL names none. */
function DayField({ name, label, value }: { name: string; label: string; value?: string }) {
  return (
    <label class="controls muted">
      {label}
      <input
        type="date"
        ref={(input) => {
          if (input && value && input !== document.activeElement) input.value = value;
        }}
        onChange={({ currentTarget: input }) => input.value >= "2000" && setQuery({ [name]: input.value })}
      />
    </label>
  );
}

function lastMonth() {
  const now = new Date();
  return new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 1)).toISOString().slice(0, "2000-01".length);
}

export function UsageView({ tables, query }: { tables: Tables; query: URLSearchParams }) {
  const range = String(new URLSearchParams(["from", "to", "by"].map((name) => [name, query.get(name) ?? ""])));
  const { value: usage, error } = usePolled<Usage>(
    `usage?${range}`,
    REFRESH_MILLIS,
    tables.sources.get("cluster")?.state,
  );
  const report = usage?.report;
  const scope = report?.namespace
    ? `Only the namespace ${report.namespace} is shown.`
    : "Who used what, and what it cost.";
  return (
    <>
      <Heading title="Usage" note={`${scope} Days are in UTC.`}>
        <button type="button" onClick={() => setQuery({ from: undefined, to: undefined })}>
          This month
        </button>
        <button type="button" onClick={() => setQuery({ from: lastMonth(), to: lastMonth() })}>
          Last month
        </button>
        <DayField name="from" label="From" value={report?.from} />
        <DayField name="to" label="To" value={report?.to} />
        <Select query={query} name="by" label="Grouping" unset="By namespace" choices={GROUPINGS} />
      </Heading>
      {[
        ...(usage && error ? [`The report could not be renewed: ${error.message}`] : []),
        ...(report?.warnings ?? []),
      ].map((warning) => (
        <p key={warning} class="outcome" data-tone="warn">
          {sentence(warning)}
        </p>
      ))}
      {!usage && (
        <div class="card">{error ? <Failure what="the usage" error={error} /> : <Loading what="the usage" />}</div>
      )}
      {report?.rows.length === 0 && (
        <div class="card">
          <Notice icon="usage" title={`No usage is recorded from ${report.from} to ${report.to}`}>
            The operator writes its records every few minutes. Wait for that, or choose other days.
          </Notice>
        </div>
      )}
      {usage && usage.report.rows.length > 0 && (
        <>
          <Totals usage={usage} />
          <UsageCharts usage={usage} query={query} />
          <Report usage={usage} query={query} range={range} />
          <Waste usage={usage} tables={tables} range={range} />
        </>
      )}
    </>
  );
}
