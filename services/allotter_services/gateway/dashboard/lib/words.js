// How work, and what stands between a request and a device, are put in words.

import { element } from "./dom.js";
import { amount, amounts, number, when } from "./format.js";
import { badge } from "./widgets.js";

const STATES = { running: ["good", "running"], revoking: ["bad", "under notice"], waiting: ["waits", "waiting"] };
export const KEPT = ["reserved", "held", "booked", "tainted", "unavailable"];

export const stateBadge = (state) => badge(...STATES[state]);

/** When running work ends, if it has a duration or is under notice. */
export const endOf = ({ ends_at, deadline }) => [ends_at, deadline].filter(Boolean).sort()[0];

/** What comes next for it, in a line. */
export function prospect(work) {
  if (work.state === "waiting") return work.expected_start && `expected to start ${when(work.expected_start)}`;
  return endOf(work) && `ends ${when(endOf(work))}`;
}

export const reasonOf = ({ reason }) => reason && element("span.reason", { title: reason.code }, reason.message);

/** "2 reserved", "8 unavailable" and so on, from the amounts of each. */
export const keptOf = (figures, type) =>
  KEPT.filter((standing) => figures[standing]).map((standing) => `${amount(figures[standing], type)} ${standing}`);

const times = (count, text) => (count > 1 ? `${number(count)} × ${text.includes(",") ? `(${text})` : text}` : text);

function memberNeeds({ resources = {}, groups = [] }) {
  const parts = [...groups.map((group) => times(group.count, amounts(group.resources))), amounts(resources)];
  return parts.filter(Boolean).join(", ");
}

export function needsOf(request) {
  if (request.components) return request.components.map((it) => times(it.count, memberNeeds(it))).join(" + ");
  return times(request.count, (request.alternatives ?? [request]).map(memberNeeds).join(", or "));
}

/** A selector such as `rack=r1,r2; trait AVX512`. */
export function selectorOf({ labels = {}, any_of = [], ...lists } = {}) {
  const test = (tests) =>
    Object.entries(tests).map(([name, value]) => `${name.replace("_", " ")} ${[value].flat().join(", ")}`);
  const ofLabels = Object.entries(labels).map(([key, it]) =>
    Array.isArray(it) ? `${key}=${it.join(",")}` : `${key} ${test(it).join(" and ")}`,
  );
  const choice = any_of.map((it) => `(${selectorOf(it)})`).join(" or ");
  return [...ofLabels, ...test(lists), choice].filter(Boolean).join("; ");
}

export const modelName = ({ type, model }) => model || type;
