// Every name is a link.

import { addressOf } from "./address.js";
import { element, joined } from "./dom.js";
import { number } from "./format.js";

/** `kind` is `host`, `allocation`, `booking`, `maintenance`, `user` or `queue`. A provider's path opens its host. */
export const addressOfName = (kind, name) => addressOf({ [kind]: kind === "host" ? name.split("/")[0] : name });

export const link = (kind, name, text = name) => name && element("a.name", { href: addressOfName(kind, name) }, text);

export const linkTo = (parameters, ...children) => element("a", { href: addressOf(parameters) }, ...children);

/** The first few names, and how many more there are. */
export function links(kind, names, { total = names.length, most = 50 } = {}) {
  const shown = names.slice(0, most).map((name) => link(kind, name));
  return [joined(shown, ", "), total > shown.length && ` and ${number(total - shown.length)} more`];
}

export const hostsOf = ({ hosts, host_count }) => links("host", hosts, { total: host_count });
export const accountOf = ({ user, queue }) => joined([link("user", user), link("queue", queue)]);
