// The one search box, for hosts, jobs, users and queues.

import { follow } from "../lib/address.js";
import { byId, element } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { addressOfName } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { pool } from "../lib/pool.js";

const TYPING_MS = 120;
const SHOWN = 10;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

const [box, popup, list] = [byId("search"), byId("search-popup"), byId("search-results")];
let found = { text: "", items: [] };
let chosen = 0;
let timer;

export function offerSearch() {
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(look, TYPING_MS);
  });
  box.addEventListener("focus", look);
  box.addEventListener("blur", show);
  box.addEventListener("keydown", onKey);
  popup.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus
  list.addEventListener("click", ({ target }) => open(found.items[target.closest("li")?.dataset.at]));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
    event.preventDefault();
    box.focus();
  });
}

/** Resolves to whether the results are for what the box now holds. */
async function look() {
  const text = box.value.trim();
  const failed = ({ message }) => ({ items: [], message });
  const answer = text ? await pool.call("dashboard/search", { text }).catch(failed) : { items: [] };
  if (text !== box.value.trim()) return false;
  if (text !== found.text) chosen = 0;
  found = { ...answer, text, items: answer.items.slice(0, SHOWN) };
  show();
  return true;
}

async function onKey(event) {
  if (event.isComposing) return;
  if (event.key in STEPS && found.items.length) {
    event.preventDefault();
    chosen = (chosen + STEPS[event.key] + found.items.length) % found.items.length;
    show();
  } else if (event.key === "Escape") clear();
  else if (event.key === "Enter") {
    event.preventDefault(); // or the key would go on to press a button of the dialog that opens
    if (found.text === box.value.trim() || (await look())) open(found.items[chosen]);
  }
}

function open(item) {
  if (!item) return;
  clear();
  follow(addressOfName(item.kind, item.name));
}

function clear() {
  box.value = "";
  look();
}

function show() {
  const { text, items, total, message } = found;
  popup.hidden = !text || document.activeElement !== box;
  list.hidden = !items.length;
  box.ariaExpanded = !popup.hidden && !list.hidden;
  box.setAttribute("aria-activedescendant", items.length && !popup.hidden ? `result-${chosen}` : "");
  patch(list, items.map(option));
  const more = total > items.length && `and ${number(total - items.length)} more: keep typing`;
  patch(byId("search-note"), message ?? (items.length ? more : "No host, job, user or queue has that in its name."));
}

function option({ kind, name }, at) {
  const attributes = { id: `result-${at}`, role: "option", "aria-selected": at === chosen, "data-at": at };
  return element(
    "li",
    attributes,
    element("span.name", name),
    element("span.note", kind === "allocation" ? "job" : kind),
  );
}
