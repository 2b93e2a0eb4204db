// One decision as a line, for the feed and for a name's history.

import { element, joined } from "./dom.js";
import { moment } from "./format.js";
import { hostsOf, link } from "./links.js";
import { badge } from "./widgets.js";

const WORDS = {
  "allocation.granted": ["good", "granted"],
  "allocation.queued": ["waits", "queued"],
  "allocation.denied": ["bad", "denied"],
  "allocation.released": ["plain", "released"],
  "allocation.revoking": ["waits", "notice"],
  "allocation.reprieved": ["good", "reprieved"],
  "allocation.revoked": ["bad", "revoked"],
  "room.kept": ["waits", "room held"],
  "room.dropped": ["plain", "hold ended"],
  "inventory.updated": ["plain", "reported"],
  "inventory.removed": ["bad", "removed"],
  "host.configured": ["plain", "configured"],
  "host.draining": ["waits", "draining"],
  "host.resumed": ["good", "resumed"],
  "host.silent": ["bad", "silent"],
  "booking.created": ["good", "booked"],
  "booking.short": ["bad", "booking short"],
  "maintenance.created": ["waits", "maintenance"],
};
/** What a decision's subject names, by the first word of its type. */
const SUBJECTS = {
  allocation: "allocation",
  room: "allocation",
  inventory: "host",
  host: "host",
  booking: "booking",
  maintenance: "maintenance",
};

/** The history of the name `about` does not repeat that name. */
export function decisionRow(decision, about) {
  const type = decision.type.replace(/^allotter\./, "");
  const { id, time, subject, reason, host, host_count } = decision;
  const kind = SUBJECTS[type.split(".")[0]];
  const details = [
    host_count > 0 && ["on ", hostsOf(decision)],
    host && ["on ", link("host", host)],
    decision.starts_at && `from ${moment(decision.starts_at)}`,
    decision.deadline && `until ${moment(decision.deadline)}`,
    reason ? reason.message : link("user", decision.user) || link("queue", decision.queue),
  ];
  return element(
    "li.decision",
    { "data-key": id },
    element("time.note", { datetime: time, title: `Decision ${id}` }, moment(time, { exact: true })),
    badge(...(WORDS[type] ?? ["plain", type.replace(".", " ")])),
    element(
      "p",
      subject !== about && element("b", kind ? link(kind, subject) : subject),
      " ",
      element("span.note", joined(details)),
    ),
  );
}
