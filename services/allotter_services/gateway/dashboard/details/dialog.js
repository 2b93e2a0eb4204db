// The dialog that the address opens for one name. It follows the pool as the panels do.

import { asked, closeDetails, onMove } from "../lib/address.js";
import { byId } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { note } from "../lib/widgets.js";
import { allocation } from "./allocation.js";
import { booking, maintenance } from "./calendar.js";
import { free } from "./free-hosts.js";
import { showHistory } from "./history.js";
import { host } from "./host.js";

/** By the parameter that opens it. Each has a `label`, `load(name)` and `draw(answer, name)`, and may have a `title`. */
const KINDS = { host, allocation, booking, maintenance, free };
const EVERY_MS = 2000;

const [dialog, body, title] = [byId("details"), byId("details-body"), byId("details-title")];

function wanted() {
  const kind = Object.keys(KINDS).find(asked);
  return kind && { kind, name: asked(kind), title: KINDS[kind].title?.() ?? asked(kind) };
}

export function showDetails() {
  byId("details-close").addEventListener("click", closeDetails);
  dialog.addEventListener("close", () => wanted() && !dialog.open && closeDetails());
  dialog.addEventListener("click", ({ target }) => target === dialog && closeDetails()); // only its backdrop is bare
  onMove(openOrClose);
  openOrClose();
  showHistory(wanted);
  poll({
    ask: wanted,
    load: ({ kind, name }) => KINDS[kind].load(name),
    show: (answer, { kind, name }) => patch(body, KINDS[kind].draw(answer, name)),
    every: EVERY_MS,
  });
}

function openOrClose() {
  const shown = wanted();
  if (!shown) return dialog.close();
  if (dialog.open && dialog.dataset.shows === JSON.stringify(shown)) return;
  dialog.dataset.shows = JSON.stringify(shown);
  patch(byId("details-kind"), KINDS[shown.kind].label);
  patch(title, shown.title);
  body.replaceChildren(note("Loading…"));
  byId("history").hidden = true;
  if (!dialog.open) dialog.showModal();
  title.focus();
}
