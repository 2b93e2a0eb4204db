// The latest decisions that changed who has what.

import { isShown } from "../frame/views.js";
import { decisionRow } from "../lib/decisions.js";
import { byId } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { empty } from "../lib/widgets.js";

const [list, pause] = [byId("activity"), byId("activity-pause")];

export function showActivity() {
  pause.addEventListener("click", () => (pause.ariaPressed = pause.ariaPressed !== "true"));
  const poller = poll({
    ask: () => isShown(list) && pause.ariaPressed !== "true",
    load: () => pool.call("dashboard/activity"),
    show({ items, whole }) {
      const nothing = empty("li", whole ? "Nothing has been decided lately." : "Looking further back…");
      patch(list, items.length ? items.map((decision) => decisionRow(decision)) : nothing);
      if (!whole) poller.again();
    },
  });
}
