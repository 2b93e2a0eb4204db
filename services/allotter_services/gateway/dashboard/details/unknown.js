// What a dialog says of a name that the pool does not have.

import { element } from "../lib/dom.js";
import { links } from "../lib/links.js";
import { pool } from "../lib/pool.js";

/** The answer, with the names `alike` if it has no `item`. */
export async function loadOrSuggest(kind, name) {
  const answer = await pool.call(`dashboard/${kind}`, { name });
  if (answer.item) return answer;
  const { items } = await pool.call("dashboard/search", { text: name });
  return { alike: items.filter((item) => item.kind === kind).map((item) => item.name) };
}

export const unknown = (message, kind, alike) => [
  element("p.lead", message),
  alike.length > 0 && element("p", "Did you mean ", links(kind, alike), "?"),
];
