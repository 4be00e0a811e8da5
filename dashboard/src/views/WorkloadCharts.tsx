import { Chart } from "../components/Chart.tsx";
import { Card, Key, toneOf } from "../components/layout.tsx";
import { Notice } from "../components/Notice.tsx";
import { clock, duration, memory } from "../format.ts";
import { useNow } from "../live.ts";
import { type Details, type Sample, sum, type Workload } from "../model.ts";
import { NEUTRAL, seriesColour } from "../theme.ts";
import { spans } from "./timeline.ts";

export function Timeline({ workload, details }: { workload: Workload; details: Details }) {
  const all = spans(workload, details, useNow());
  const totals = [...Map.groupBy(all, (span) => span.state)].map(([state, parts]) => (
    <span key={state} data-tone={toneOf(state)}>
      <Key colour="var(--tone)">
        {state} {duration(sum(parts, (span) => span.to - span.from))}
      </Key>
    </span>
  ));
  return (
    <Card title="Timeline" note={<div class="legend">{totals}</div>}>
      <ol class="timeline">
        {all.map(({ state, from, to }) => (
          <li
            key={from}
            data-tone={toneOf(state)}
            style={{ flexGrow: to - from }}
            title={`${state} from ${clock(from)}, for ${duration(to - from)}`}
          >
            <span>{state}</span>
          </li>
        ))}
      </ol>
      <div class="axis muted">
        <span>{clock(Date.parse(workload.createdAt))}</span>
        <span>{all.length > 0 && clock(Math.max(...all.map((span) => span.to)))}</span>
      </div>
    </Card>
  );
}

export function VramChart({ samples, grantMiB }: { samples: Sample[]; grantMiB?: number }) {
  const now = useNow();
  const [first, last] = [samples[0], samples.at(-1)];
  const peak = Math.max(0, ...samples.map((sample) => sample.usedMiB));
  if (!first || !last || peak === 0) {
    return (
      <Card title="VRAM">
        <Notice icon="usage" title="No use yet">
          It has held no GPU memory since this dashboard started.
        </Notice>
      </Card>
    );
  }
  const colour = seriesColour(0);
  const used = [...samples, { ...last, at: now }].map((sample) => ({ x: sample.at, y: sample.usedMiB / 1024 }));
  const grant = grantMiB ? used.map(({ x }) => ({ x, y: grantMiB / 1024 })) : [];
  const legend = (
    <div class="legend">
      <Key colour={colour}>Used, since {clock(first.at)}</Key>
      {grantMiB ? (
        <Key colour={NEUTRAL} kind="dashed">
          Grant {memory(grantMiB)}
        </Key>
      ) : null}
    </div>
  );
  return (
    <Card title="VRAM" note={legend}>
      <Chart
        label={`It uses ${memory(last.usedMiB)}, and has used up to ${memory(peak)} since ${clock(first.at)}.`}
        config={{
          type: "line",
          data: {
            datasets: [
              {
                label: "Used",
                data: used,
                stepped: true,
                fill: true,
                borderColor: colour,
                backgroundColor: `${colour}26`,
              },
              { label: "Grant", data: grant, borderColor: NEUTRAL, borderDash: [5, 4] },
            ],
          },
          options: {
            elements: { point: { radius: 0 }, line: { borderWidth: 2 } },
            interaction: { mode: "index", intersect: false },
            scales: {
              x: {
                type: "linear",
                min: first.at,
                max: now,
                grid: { display: false },
                ticks: { count: 4, maxRotation: 0, callback: (at) => clock(Number(at)) },
              },
              y: {
                beginAtZero: true,
                grace: "10%",
                border: { display: false },
                ticks: { maxTicksLimit: 6, callback: (gib) => memory(Number(gib) * 1024) },
              },
            },
            plugins: {
              tooltip: {
                callbacks: {
                  title: ([item]) => clock(item?.parsed.x ?? now),
                  label: (item) => `${item.dataset.label}: ${memory((item.parsed.y ?? 0) * 1024)}`,
                },
              },
            },
          },
        }}
      />
    </Card>
  );
}
