// The menu of pools. It holds links, so moving through it leaves the page where it is.

import { call } from "../lib/api.js";
import { byId, element } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { pool } from "../lib/pool.js";

const [button, menu] = [byId("pool"), byId("pools")];
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

export function offerPools() {
  button.hidden = false;
  byId("pool-name").textContent = pool.name;
  show([]);
  menu.addEventListener("beforetoggle", ({ newState }) => {
    const { left, bottom } = button.getBoundingClientRect();
    Object.assign(menu.style, { left: `${left}px`, top: `${bottom + 4}px` });
    if (newState === "open") call("pools").then(({ items }) => show(items), showFault);
  });
  for (const node of [button, menu]) node.addEventListener("keydown", moveFocus);
}

function show(names) {
  const item = (name) => {
    const attributes = { href: `?${new URLSearchParams({ pool: name })}`, "aria-current": name === pool.name };
    return element("li", { "data-key": name }, element("a", { ...attributes, "data-reloads": "" }, name));
  };
  patch(menu, [...new Set([pool.name, ...names])].sort().map(item));
}

const showFault = (error) => patch(menu, element("li.note", error.message));

function moveFocus(event) {
  if (!(event.key in STEPS)) return;
  event.preventDefault();
  menu.togglePopover(true);
  const items = [...menu.querySelectorAll("a")];
  items.at((items.indexOf(document.activeElement) + STEPS[event.key]) % items.length)?.focus();
}
