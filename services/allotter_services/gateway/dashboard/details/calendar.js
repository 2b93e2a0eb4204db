// One booking or maintenance window in full.

import { element } from "../lib/dom.js";
import { amounts, sentence, when } from "../lib/format.js";
import { link, links } from "../lib/links.js";
import { pool } from "../lib/pool.js";
import { facts } from "../lib/widgets.js";
import { needsOf, selectorOf } from "../lib/words.js";

const kindOf = (label, list, about) => ({
  label,
  load: async (name) => (await pool.call("calendar"))[list].find((entry) => entry.name === name),
  draw(entry) {
    if (!entry) return element("p.lead", "The calendar has nothing of this name now.");
    const state = entry.reason
      ? sentence(entry.reason.message)
      : entry.started
        ? "It is under way."
        : "It has yet to start.";
    return [
      element("p.lead", state),
      facts({ Starts: when(entry.starts_at), Ends: when(entry.ends_at), ...about(entry) }),
    ];
  },
});

export const booking = kindOf("Booking", "bookings", ({ queue, owner, request, charge, members }) => ({
  User: link("user", request.user),
  Queue: link("queue", queue),
  Owner: owner,
  "Asks for": needsOf(request),
  Where: selectorOf(request.where),
  Charged: amounts(charge),
  Hosts: links("host", [...new Set(members.map((member) => member.host))], { most: 200 }),
}));

export const maintenance = kindOf("Maintenance", "maintenance", ({ where, hosts }) => ({
  Where: selectorOf(where) || "Every host",
  Hosts: links("host", hosts, { most: 200 }),
}));
