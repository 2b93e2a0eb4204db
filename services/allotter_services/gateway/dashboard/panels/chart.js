// Use over time, as columns.

import { element } from "../lib/dom.js";
import { HOUR_MS } from "../lib/format.js";

const HEIGHT = 100;
const HEADROOM = 1.08;

/** For each queue, the mean amount of `type` that it and those beneath it had in each step. */
export function seriesByQueue({ rows, from, to, stepMs, steps }, type) {
  const series = new Map();
  for (const { queue, at, hours } of rows) {
    const [start, step] = [Date.parse(at), Math.round((Date.parse(at) - from) / stepMs)];
    if (!hours[type] || step < 0 || step >= steps || to <= start) continue;
    const path = queue.split(".");
    for (const name of path.map((_, depth) => path.slice(0, depth + 1).join("."))) {
      if (!series.has(name)) series.set(name, Array(steps).fill(0));
      series.get(name)[step] += (hours[type] * HOUR_MS) / Math.min(stepMs, to - start);
    }
  }
  return series;
}

/** `marks` are the guarantee and the limit as they are now. `label(at)` is shown under the pointer. */
export function chart(values, marks, label, description) {
  const top = HEADROOM * Math.max(...values, marks.guarantee ?? 0, marks.limit ?? 0) || 1;
  const y = (value) => (HEIGHT * (1 - value / top)).toFixed(1);
  const columns = values.map((value, at) => `M${at + 0.08} ${HEIGHT}V${y(value)}h0.84V${HEIGHT}z`);
  const line = ([kind, value]) =>
    value != null && element(`line.${kind}`, { x1: 0, x2: values.length, y1: y(value), y2: y(value) });
  return element(
    "svg",
    { viewBox: `0 0 ${values.length} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": description },
    element("path.full", { d: columns.join("") }),
    Object.entries(marks).map(line),
    values.map((_, x) => element("rect", { x, width: 1, height: HEIGHT }, element("title", label(x)))),
  );
}
