// Numbers, amounts and times as people read them.

const LADDERS = [
  { step: 1024, units: ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"] },
  { step: 1000, units: ["k", "M", "G", "T", "P", "E"] },
];
const [COARSE, FINE] = [1, 3].map((digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits }));

export const number = (value) => (Math.abs(value) < 100 ? FINE : COARSE).format(value);
export const percent = (fraction) => `${COARSE.format(100 * fraction)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** 2048 of the unit "Mi" is "2 Gi". A range or a set is shown as it was written. */
export function amount(value, unit) {
  if (typeof value !== "number") return String(value);
  const ladder = LADDERS.find(({ units }) => units.includes(unit));
  if (!ladder || !value) return number(value);
  let rung = ladder.units.indexOf(unit);
  for (; value >= ladder.step && rung < ladder.units.length - 1; rung++) value /= ladder.step;
  return `${COARSE.format(value)} ${ladder.units[rung]}`;
}

/** `types` is the pool's `resources`, which give each type's unit. */
export const amounts = (resources, types) =>
  Object.entries(resources)
    .map(([type, value]) => `${amount(value, types[type]?.unit)} ${type}`)
    .join(", ");

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** In the reader's time zone, with the date unless it is today. */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today
    ? date.toLocaleTimeString("en-GB")
    : date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}
