// Numbers, amounts and times as people read them.

import { pool } from "./pool.js";

const LADDERS = [
  { step: 1024, units: ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"] },
  { step: 1000, units: ["k", "M", "G", "T", "P", "E"] },
];
const TO_PLACES = [0, 1, 2, 3].map((places) => new Intl.NumberFormat("en", { maximumFractionDigits: places }));
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const EXACT_CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
export const HOUR_MS = 3_600_000;
const HALF_A_YEAR_MS = 182 * 24 * HOUR_MS;

export const number = (value) => TO_PLACES[value < 1 ? 3 : value < 1000 ? 2 : 1].format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Only all is 100%, and only nothing is 0%. */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.01) return "<1%";
  return fraction > 0.99 && fraction < 1 ? ">99%" : `${Math.round(100 * fraction)}%`;
}

/** 2048 of a type whose unit is "Mi" is "2 Gi". A range or a set is shown as it was written. */
export function amount(value, type) {
  if (typeof value !== "number") return String(value);
  const unit = pool.unitOf(type);
  const ladder = LADDERS.find(({ units }) => units.includes(unit));
  if (!ladder || !value) return number(value);
  let rung = ladder.units.indexOf(unit);
  for (; value >= ladder.step && rung < ladder.units.length - 1; rung++) value /= ladder.step;
  return `${TO_PLACES[value < 10 ? 2 : 1].format(value)}\u00a0${ladder.units[rung]}`;
}

/** Devices come first. */
export const amounts = (resources) =>
  Object.entries(resources)
    .sort(([one], [other]) => pool.countsDevices(other) - pool.countsDevices(one))
    .map(([type, value]) => `${amount(value, type)}\u00a0${type}`)
    .join(", ");

export function duration(seconds) {
  if (seconds < 60) return `${Math.max(Math.round(seconds), 0)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export const day = (time) =>
  (Math.abs(new Date(time) - Date.now()) < HALF_A_YEAR_MS ? DAY : DATE).format(new Date(time));

/** In the reader's time zone, with the date unless it is today. */
export function moment(time, { exact = false } = {}) {
  const date = new Date(time);
  if (date.toDateString() !== new Date().toDateString()) return `${day(date)}, ${CLOCK.format(date)}`;
  return (exact ? EXACT_CLOCK : CLOCK).format(date);
}

/** "14:05 (in 9 min)" */
export function when(time) {
  const ahead = (new Date(time) - Date.now()) / 1000;
  const distance = Math.abs(ahead) < 60 ? "under a minute" : duration(Math.abs(ahead));
  return `${moment(time)} ${`(${ahead > 0 ? `in ${distance}` : `${distance} ago`})`.replaceAll(" ", "\u00a0")}`;
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}`;
