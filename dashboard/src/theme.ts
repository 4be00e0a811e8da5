import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

export const ThemeContext = createContext<Theme>("light");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Follows the system until the user chooses. */
export function useTheme() {
  const [chosen, choose] = useState(() => localStorage.getItem("theme"));
  const [systemDark, setSystemDark] = useState(prefersDark.matches);
  useEffect(() => {
    prefersDark.onchange = () => setSystemDark(prefersDark.matches);
  }, []);
  const theme: Theme = (chosen ? chosen === "dark" : systemDark) ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  const toggle = () => {
    const next = theme === "dark" ? "light" : "dark";
    localStorage.setItem("theme", next);
    choose(next);
  };
  return { theme, toggle };
}

const PALETTE = ["#5b6cf0", "#14a89a", "#e8912d", "#c760d6", "#2f9fe0", "#7fae2c", "#e86a8a", "#a5794f"];
const assigned = new Map<string, string>();

export const NEUTRAL = "#8b93a7";

export const seriesColour = (index: number) => PALETTE[index % PALETTE.length] ?? NEUTRAL;

/** A namespace keeps its colour for as long as the page is open. */
export function namespaceColour(namespace: string) {
  const colour = assigned.get(namespace) ?? seriesColour(assigned.size);
  assigned.set(namespace, colour);
  return colour;
}
