// What a request could get now: a card for each model of device, and one for all other types.

import { isShown } from "../frame/views.js";
import { byId, element, joined } from "../lib/dom.js";
import { amount, counted, number } from "../lib/format.js";
import { link, linkTo } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { empty, note, stackedBar } from "../lib/widgets.js";
import { KEPT, keptOf, modelName } from "../lib/words.js";

const cards = byId("free");

export const showFree = () => poll({ ask: () => isShown(cards), load: () => pool.call("dashboard/free"), show });

function show({ models, resources }) {
  const others = Object.entries(resources).filter(
    ([type]) => !models.some((model) => model.type === pool.deviceOf(type)),
  );
  const nothing = !models.length && !others.length && empty("p", "No host has reported yet.");
  patch(byId("free-summary"), summary(models));
  patch(cards, models.map(modelCard), others.length > 0 && othersCard(others), nothing);
}

function summary(models) {
  const sum = (all, field) => number(all.reduce((total, model) => total + (model[field] ?? 0), 0));
  const byType = [...Map.groupBy(models, ({ type }) => type)];
  return joined(byType.map(([type, all]) => [element("strong", sum(all, "free")), ` of ${sum(all, "total")} ${type}`]));
}

const barOf = (figures) =>
  stackedBar({
    full: (figures.used ?? 0) + (figures.excluded ?? 0),
    ...Object.fromEntries(KEPT.map((standing) => [standing, figures[standing]])),
    free: (figures.free ?? 0) + (figures.free_shares ?? 0),
  });

function modelCard(figures) {
  const { type, model, total, free = 0, free_shares, stranded, hosts, host_count } = figures;
  const remarks = [
    stranded && `${number(stranded)} of them stranded`,
    free_shares && `+${number(free_shares)} in shares`,
    ...keptOf(figures, type),
  ];
  const all = linkTo({ free: type, model }, counted(host_count, "host"));
  return element(
    "article.card",
    { "data-key": `${type} ${model}` },
    element(
      "header",
      element("h3", modelName(figures), " ", model && element("span.note", type)),
      element(
        "p",
        element(`strong${free ? ".some" : ""}`, number(free)),
        element("span.note", ` of ${number(total)} free`),
      ),
    ),
    barOf(figures),
    note(joined(remarks)),
    element("p.hosts", host_count ? [hosts.map((host) => link("host", host.name)), all] : "No host has any free."),
  );
}

function othersCard(others) {
  const row = ([type, figures]) => {
    const total = Object.values(figures).reduce((sum, part) => sum + part);
    const title = [`${amount(figures.used ?? 0, type)} used`, ...keptOf(figures, type)].join(", ");
    const free = [element("b", amount(figures.free ?? 0, type)), ` of ${amount(total, type)} free`];
    return element(
      "li",
      { "data-key": type, title },
      element("span.name", type),
      element("span.note", free),
      barOf(figures),
    );
  };
  return element("article.card.others", { "data-key": "others" }, element("ul", others.map(row)));
}
