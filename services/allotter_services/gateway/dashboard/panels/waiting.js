// The requests that have waited longest, each with its present reason.

import { isShown } from "../frame/views.js";
import { byId, element } from "../lib/dom.js";
import { duration, number } from "../lib/format.js";
import { accountOf, link, linkTo } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { empty, note } from "../lib/widgets.js";
import { needsOf, prospect, reasonOf } from "../lib/words.js";

const QUESTION = { state: "waiting", order: "since", limit: 20 };
const EVERY_MS = 2000; // reasons are worked out after the decisions that change them

const list = byId("waiting");

export const showWaiting = () =>
  poll({ ask: () => isShown(list), load: () => pool.call("dashboard/work", QUESTION), show, every: EVERY_MS });

function show({ items, total }) {
  patch(byId("waiting-all"), total > 0 && linkTo({ state: "waiting" }, `See all ${number(total)}`));
  patch(list, items.length ? items.map(row) : empty("li", "Nothing is waiting."));
}

function row(work) {
  const waited = duration((Date.now() - new Date(work.since)) / 1000);
  return element(
    "li",
    { "data-key": work.name },
    element("div", element("h3", link("allocation", work.name)), note(accountOf(work), ` · for ${waited}`)),
    element(
      "div",
      element("p", needsOf(work.request), " ", prospect(work) && element("span.expected", prospect(work))),
      note(reasonOf(work)),
    ),
  );
}
