// Bookings, maintenance and expected starts along one axis of time.

import { isShown } from "../frame/views.js";
import { byId, element, joined } from "../lib/dom.js";
import { counted, day, HOUR_MS, moment, number, when } from "../lib/format.js";
import { accountOf, link, linkTo } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { badge, empty, note, span } from "../lib/widgets.js";
import { needsOf } from "../lib/words.js";

const EVERY_MS = 3000;
const WAITERS = 200;
const MOST_ROWS = 300;
const HOURS_BETWEEN_TICKS = { 1: 4, 7: 24, 30: 120 }; // by the days shown

const [list, menu] = [byId("calendar"), byId("calendar-days")];

export function showCalendar() {
  poll({
    ask: () => isShown(list) && { days: Number(menu.value) },
    load: () =>
      Promise.all([
        pool.call("calendar"),
        pool.call("dashboard/work", { state: "waiting", order: "since", limit: WAITERS }),
      ]),
    show,
    every: EVERY_MS,
  });
}

function show([{ bookings, maintenance }, waiting], { days }) {
  const expected = waiting.items.filter((work) => work.expected_start);
  const entries = [...bookings.map(ofBooking), ...maintenance.map(ofMaintenance), ...expected.map(ofWaiter)];
  entries.sort((one, other) => one.start - other.start);
  const now = Date.now();
  const place = (time) => (time - now) / (days * 24 * HOUR_MS);
  const ticks = ticksAfter(now, HOURS_BETWEEN_TICKS[days], (time) => place(time) < 0.95).filter(
    ({ time }) => place(time) > 0.05,
  );
  const tick = ({ time, text }) => element("span", { style: { left: `${(100 * place(time)).toFixed(1)}%` } }, text);
  patch(byId("calendar-axis"), entries.length > 0 && [element("span.now", "now"), ticks.map(tick)]);
  const lines = () => ticks.map(({ time }) => span("tick", place(time)));
  const rows = entries.slice(0, MOST_ROWS).map((entry) => row(entry, place, lines()));
  patch(list, rows.length ? rows : empty("li", "No bookings, maintenance or expected starts."));
  const others = waiting.total - expected.length;
  patch(
    byId("calendar-note"),
    joined([
      entries.length > MOST_ROWS && `${number(entries.length - MOST_ROWS)} later entries are not shown`,
      others > 0 && [linkTo({ state: "waiting" }, counted(others, "waiting request")), " with no start shown here"],
    ]),
  );
}

/** Counted from midnight in the reader's time zone. */
function ticksAfter(now, hours, fits) {
  const ticks = [];
  for (const at = new Date(new Date(now).setHours(0, 0, 0, 0)); fits(at); at.setHours(at.getHours() + hours))
    ticks.push({ time: at.getTime(), text: at.getHours() ? `${at.getHours()}:00` : day(at) });
  return ticks;
}

const period = ({ starts_at, ends_at }) => ({ start: Date.parse(starts_at), end: Date.parse(ends_at) });

const ofBooking = (booking) => ({
  ...period(booking),
  kind: "booking",
  name: booking.name,
  colour: "booked",
  badge: booking.reason ? badge("bad", "booking, short") : badge("plain", "booking"),
  details: [link("queue", booking.queue), needsOf(booking.request)],
});

const ofMaintenance = (window) => ({
  ...period(window),
  kind: "maintenance",
  name: window.name,
  colour: "unavailable",
  badge: badge("bad", "maintenance"),
  details: [counted(window.hosts.length, "host")],
});

const ofWaiter = (work) => ({
  start: Date.parse(work.expected_start),
  end: work.request.duration && Date.parse(work.expected_start) + 1000 * work.request.duration,
  kind: "allocation",
  name: work.name,
  colour: "shared",
  badge: badge("waits", "expected"),
  details: [accountOf(work), needsOf(work.request)],
});

function row({ kind, name, start, end, colour, badge, details }, place, lines) {
  const bar = place(start) < 1 && span(colour, Math.max(place(start), 0), end ? Math.min(place(end), 1) : 1);
  return element(
    "li",
    { "data-key": `${kind} ${name}` },
    element("div", element("h3", link(kind, name), " ", badge), note(joined(details))),
    element("div", element("div.track", lines, bar), note(when(start), end && ` to ${moment(end)}`)),
  );
}
