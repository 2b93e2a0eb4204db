// The tabs, and which panels each of them shows.

import { addressOf, asked, currentView, onMove } from "../lib/address.js";
import { byId } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { pool } from "../lib/pool.js";

export function showViews() {
  onMove(show);
  show();
}

/** Whether the panel that holds this node is in the current view. */
export const isShown = (node) => node.closest("[data-views]").dataset.views.split(" ").includes(currentView());

function show() {
  const [view, main] = [currentView(), document.querySelector("main")];
  if (main.dataset.view !== view) scrollTo(0, 0);
  main.dataset.view = view;
  for (const panel of main.querySelectorAll("[data-views]")) panel.hidden = !isShown(panel);
  for (const tab of byId("tabs").children) {
    tab.href = addressOf({ view: tab.dataset.view === "overview" ? null : tab.dataset.view });
    tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  }
  const subject = asked("host") ?? asked("allocation") ?? (view !== "overview" && sentence(view));
  document.title = [subject, pool.name, "allotter"].filter(Boolean).join(" · ");
}
