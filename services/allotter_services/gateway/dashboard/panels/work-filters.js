// The filters above the table of work, kept in step with the address.

import { asked, change, onMove } from "../lib/address.js";
import { byId, element } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { pool } from "../lib/pool.js";

const STATES = ["running", "waiting", "revoking"];
const TYPING_MS = 200;

const form = byId("work-filters");
const fields = [...form.querySelectorAll("input, select")];

/** Returns a function that gives the filters as the gateway takes them. */
export function showFilters() {
  let timer;
  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(() => (apply(), suggest(target)), TYPING_MS);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => setTimeout(apply)); // the fields are emptied after this event
  onMove(fill);
  fill();
  return () => ({
    state: STATES.includes(asked("state")) ? asked("state") : null,
    user: asked("user"),
    queue: asked("queue"),
    host: asked("on"),
    name: asked("name"),
  });
}

function apply() {
  const values = Object.fromEntries(fields.map(({ name, value }) => [name, value.trim()]));
  change({ view: "work", ...values, page: null }, { replace: true });
}

function fill() {
  for (const field of fields)
    if (field.value.trim() !== (asked(field.name) ?? "")) field.value = asked(field.name) ?? "";
}

/** A user, queue or host must be named in full, so its field offers the names that have what was typed. */
async function suggest({ list, value }) {
  if (!list || !value.trim()) return;
  const { items } = await pool.call("dashboard/search", { text: value.trim() }).catch(() => ({ items: [] }));
  const names = items.filter(({ kind }) => kind === list.dataset.kind);
  patch(
    list,
    names.map(({ name }) => element("option", { value: name })),
  );
}
