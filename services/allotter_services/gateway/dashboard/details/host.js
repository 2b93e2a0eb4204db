// One host in full: what is free of each of its stocks and devices, and who holds the rest.

import { element, joined } from "../lib/dom.js";
import { amount, amounts, duration, moment, number, sentence, when } from "../lib/format.js";
import { accountOf, link, links, linkTo } from "../lib/links.js";
import { pool } from "../lib/pool.js";
import { badge, facts, note, section, stackedBar } from "../lib/widgets.js";
import { KEPT, keptOf, prospect, selectorOf } from "../lib/words.js";
import { linesOf } from "../map/tile.js";
import { loadOrSuggest, unknown } from "./unknown.js";

const CLOSED = {
  draining: "It is drained, and takes no new work.",
  silent: "It has stopped reporting, and takes no new work.",
  unhealthy: "It is unhealthy, and takes no work.",
  maintenance: "It is under maintenance, and takes no work.",
};

export const host = { label: "Host", load: (name) => loadOrSuggest("host", name), draw };

function draw({ item, tile, splits, holders, alike }) {
  if (!item) return unknown("The pool has no host of this name.", "host", alike);
  const [root, ...beneath] = item.providers;
  const claims = holders.flatMap((work) => work.claims.map((claim) => ({ work, ...claim })));
  const byProvider = Map.groupBy(claims, (claim) => claim.provider);
  const onRootAlone = claims.filter(({ work }) => work.claims.every((claim) => claim.provider === root.name));
  const row = (provider, held) => providerRow(item, provider, splits[provider.name], held);
  const stocked = beneath.filter(({ resources }) => Object.keys(resources).length);
  return [
    element(
      "p.lead",
      CLOSED[tile.state] ?? (tile.devices.length ? linesOf({ ...tile, load: {} }).join("; ") : "Ready."),
    ),
    about(item, holders.length),
    stocked.length > 0 &&
      section(
        "Devices",
        element(
          "ul.providers",
          stocked.map((it) => row(it, byProvider.get(it.name) ?? [])),
        ),
      ),
    Object.keys(root.resources).length > 0 &&
      section("The host's own", element("ul.providers", row(root, onRootAlone))),
  ];
}

const labelsOf = ({ labels = {} }) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);
const tags = (texts = []) => texts.map((text) => element("span.tag", text));

function about(item, listed) {
  const drains = Object.entries(item.draining).map(([path, due]) => `${path}${due ? `, by ${when(due)}` : ""}`);
  const partly = listed < item.allocations && `, of which the oldest ${number(listed)} are shown here`;
  return facts({
    Work: item.allocations ? [linkTo({ on: item.name }, `${number(item.allocations)} running`), partly] : "None",
    "Held for": links("allocation", item.held_for),
    Draining: joined(drains, "; "),
    Maintenance: links("maintenance", item.windows ?? []),
    Bookings: links("booking", item.bookings ?? []),
    Taints: tags(item.taints),
    Labels: tags(labelsOf(item)),
    Traits: tags(item.traits),
    "Shared with": item.shared_with && (selectorOf(item.shared_with) || "every host"),
    Reported: `${moment(item.reported_at, { exact: true })}${item.ttl ? `, good for ${duration(item.ttl)}` : ""}`,
  });
}

function providerRow(item, provider, splits, claims) {
  const isRoot = provider.name === item.name;
  const roles = new Set(
    Object.values(provider.resources).flatMap(({ reserved = [] }) => reserved.map((lot) => lot.role)),
  );
  const remarks = [
    ...(isRoot ? [] : [...labelsOf(provider), ...(provider.traits ?? [])]),
    provider.function && `holds ${provider.function}`,
    roles.size > 0 && `reserved for ${[...roles].join(", ")}`,
  ];
  const isShared = claims.length > 1 || claims.some(({ resources }) => Object.values(resources).some((it) => it < 1));
  const name =
    !isRoot &&
    element(
      "h4",
      provider.name.slice(item.name.length + 1),
      " ",
      provider.healthy === false && badge("bad", "unhealthy"),
    );
  const stocks = Object.entries(splits).map(([type, split]) => stock(type, split, isShared && !isRoot));
  return element(
    "li",
    { "data-key": provider.name },
    element("div", name, stocks, note(joined(remarks))),
    element("ul.holders", claims.map(holder)),
  );
}

function stock(type, split, isShared) {
  const total = Object.values(split).reduce((sum, part) => sum + part, 0);
  const taken =
    pool.countsDevices(type) && split.excluded ? "taken by its parts" : "taken with its device or its parts";
  const words = split.excluded
    ? [taken]
    : [`${amount(split.free ?? 0, type)} of ${amount(total, type)} free`, ...keptOf(split, type)];
  const parts = { [isShared ? "shared" : "full"]: (split.used ?? 0) + (split.excluded ?? 0) };
  for (const standing of [...KEPT, "free"]) parts[standing] = split[standing];
  return element("div.stock", note(`${type}: ${words.join(", ")}`), stackedBar(parts));
}

function holder({ work, resources }) {
  const end = prospect(work) && element(work.state === "revoking" ? "span.warning" : "span", sentence(prospect(work)));
  return element(
    "li",
    { "data-key": work.name },
    element("p", element("b", link("allocation", work.name)), " ", element("span.note", accountOf(work))),
    note(joined([amounts(resources), end])),
  );
}
