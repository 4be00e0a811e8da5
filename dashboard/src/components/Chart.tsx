import {
  BarController,
  BarElement,
  CategoryScale,
  type ChartConfiguration,
  Chart as ChartJs,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import { useContext, useEffect, useRef } from "preact/hooks";
import { ThemeContext } from "../theme.ts";

ChartJs.register(BarController, BarElement, CategoryScale, Filler, LinearScale);
ChartJs.register(LineController, LineElement, PointElement, Tooltip);
ChartJs.defaults.animation = false;
ChartJs.defaults.maintainAspectRatio = false;
ChartJs.defaults.font.family = "Inter, system-ui, sans-serif";

/** `label` says in words what the picture shows. */
export function Chart({ label, config }: { label: string; config: ChartConfiguration<"bar" | "line"> }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<ChartJs<"bar" | "line"> | undefined>(undefined);
  const theme = useContext(ThemeContext);
  useEffect(
    () => () => {
      chart.current?.destroy();
      chart.current = undefined;
    },
    [theme],
  );
  useEffect(() => {
    if (chart.current) {
      chart.current.data = config.data;
      chart.current.options = config.options ?? {};
      chart.current.update();
    } else if (canvas.current) {
      const style = getComputedStyle(canvas.current);
      ChartJs.defaults.color = style.getPropertyValue("--muted");
      ChartJs.defaults.borderColor = style.getPropertyValue("--line");
      chart.current = new ChartJs(canvas.current, config);
    }
  });
  return (
    <div class="chart">
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}
