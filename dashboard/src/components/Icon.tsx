const PATHS = {
  cluster: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  queues: "M5 4v14h5M5 9h5M14 9h6M14 18h6M9 4h11",
  workloads: "M12 3l8 4.500v9L12 21l-8-4.500v-9zM4 7.500l8 4.500 8-4.500M12 12v9",
  usage: "M5 20v-7M12 20V4M19 20V9",
  light:
    "M12 8a4 4 0 100 8 4 4 0 000-8M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.500 1.500M17.500 17.500L19 19M5 19l1.500-1.500M17.500 6.500L19 5",
  dark: "M20 14a8 8 0 11-10-10 7 7 0 0010 10",
  warning: "M12 4l9 16H3zM12 10v4M12 17h.01",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 018 0v3",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14M16 16l5 5",
  done: "M5 13l4 4L19 7",
  waiting: "M12 3a9 9 0 100 18 9 9 0 000-18M12 7v5l3 2",
  suspend: "M9 5v14M15 5v14",
  resume: "M7 5l12 7-12 7z",
  checkpoint: "M6 21V4h12l-3 4 3 4H6",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
