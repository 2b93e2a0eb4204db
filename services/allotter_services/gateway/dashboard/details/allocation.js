// One job in full: whose it is, where it runs or why it waits, and when that ends.

import { byId, element, joined } from "../lib/dom.js";
import { amounts, counted, duration, moment, number, sentence, when } from "../lib/format.js";
import { link, links } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { pool } from "../lib/pool.js";
import { facts, note, section, table } from "../lib/widgets.js";
import { endOf, needsOf, selectorOf, stateBadge } from "../lib/words.js";
import { loadOrSuggest, unknown } from "./unknown.js";

const MOST_MEMBERS = 200;

export const allocation = { label: "Job", load: (name) => loadOrSuggest("allocation", name), draw };

let place = {}; // the allocator's last word on a waiting request's place in its queue

// Only on request, because each question is written to the pool's log.
byId("details-body").addEventListener("click", async ({ target }) => {
  const { asks: name, id } = target.dataset;
  if (!name) return;
  const words = await pool.call("explain", {}, { body: { name } }).then(placeOf, ({ message }) => sentence(message));
  place = { id, words };
  if (target.isConnected) patch(target.previousElementSibling, words);
});

function placeOf({ time, data }) {
  if (!data.place) return "It no longer waits.";
  return `${number(data.place)} of ${number(data.waiting)} waiting in its queue, at ${moment(time, { exact: true })} `;
}

function draw({ item, alike }) {
  if (!item) return unknown("Nothing of this name runs or waits now.", "allocation", alike);
  const metadata = item.metadata && section("Metadata", element("pre", JSON.stringify(item.metadata, null, 2)));
  return [
    element("p.lead", stateBadge(item.state), " ", lead(item)),
    about(item),
    item.members && members(item),
    metadata,
  ];
}

function lead({ state, reason, members }) {
  if (state !== "running") return sentence(reason.message);
  return `On ${counted(new Set(members.map((member) => member.host)).size, "host")}`;
}

function about(item) {
  const { request, reason, state } = item;
  const isWaiting = state === "waiting";
  const other = reason?.request ?? reason?.blocked_by;
  const ask = element("button", { "data-asks": item.name, "data-id": item.allocation_id }, "Ask the allocator");
  return facts({
    User: link("user", item.user),
    Queue: link("queue", item.queue),
    Owner: item.owner,
    [isWaiting ? "Waiting since" : "Started"]: when(item.since),
    "Expected start": isWaiting && (item.expected_start ? when(item.expected_start) : "Not known"),
    Ends:
      !isWaiting &&
      (endOf(item) ? when(endOf(item)) : item.lease_until ? "When its lease lapses" : "When it is released"),
    "Lease until": item.lease_until && when(item.lease_until),
    Reason:
      reason &&
      joined(
        [
          element("span.tag", reason.code),
          link("allocation", other),
          link("booking", reason.booking),
          link("maintenance", reason.maintenance),
          link("host", reason.nearest?.host),
        ],
        " ",
      ),
    Place: isWaiting && [element("span", { role: "status" }, place.id === item.allocation_id && place.words), ask],
    "Held for it": links("host", item.holds ?? []),
    Booking: link("booking", request.booking),
    "Asks for": needsOf(request),
    Where: selectorOf(request.where),
    Charged: item.charge && amounts(item.charge),
    Terms: joined(terms(item)),
  });
}

const terms = ({ request, profile }) => [
  request.priority && `priority ${request.priority}`,
  request.duration && `for ${duration(request.duration)}`,
  request.preemptible === false && "not preemptible",
  request.colocate && `in one ${request.colocate}`,
  request.role && `role ${request.role}`,
  request.tolerates && `tolerates ${request.tolerates.join(", ")}`,
  profile && `profile ${profile}`,
];

function members({ members }) {
  const row = ({ host, claims }) => {
    const own = claims.filter(({ provider }) => provider === host);
    const alike = Map.groupBy(
      claims.filter((claim) => !own.includes(claim)),
      ({ resources }) => amounts(resources),
    );
    const devices = [...alike].map(([each, same]) => [
      element(
        "p",
        joined(
          same.map(({ provider }) => link("host", provider, provider.replace(`${host}/`, ""))),
          ", ",
        ),
      ),
      note(each, same.length > 1 && " each"),
    ]);
    const taken = own.map(({ resources }) => element("p", amounts(resources)));
    return element(
      "tr",
      element("th", { scope: "row" }, link("host", host)),
      element("td", devices),
      element("td", taken),
    );
  };
  return section(
    "Where it runs",
    table(["Host", "Devices", "Of the host"], members.slice(0, MOST_MEMBERS).map(row)),
    members.length > MOST_MEMBERS && note(`and ${counted(members.length - MOST_MEMBERS, "more member")}`),
  );
}
