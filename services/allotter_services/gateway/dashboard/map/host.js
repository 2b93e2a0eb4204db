// One host in words: briefly under the pointer, and in full in the dialog.

import { showDetails } from "../details.js";
import { byId, element, facts, span } from "../dom.js";
import { amount, moment, number, percent } from "../format.js";

export function showTooltip(tile, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !tile;
  if (!tile) return;
  const devices = [...Map.groupBy(tile.devices, ({ type }) => type)].map(
    ([type, all]) => `${type}: ${number(all.reduce((sum, { used }) => sum + used, 0))} of ${all.length}`,
  );
  const loads = Object.entries(tile.load).map(([type, fraction]) => `${type}: ${percent(fraction)}`);
  tooltip.replaceChildren(
    element("h3", tile.name),
    ...[...devices, ...loads].map((line) => element("p", line)),
    element(
      "p.warning",
      tile.stranded_by ? `stranded: short of ${tile.stranded_by}` : tile.state !== "ready" && tile.state,
    ),
  );
  const left = Math.min(clientX + 14, document.documentElement.clientWidth - tooltip.offsetWidth - 8);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${clientY + 14}px` });
}

export function openHost(pool, view, { name, state, stranded_by }) {
  showDetails(name, async () => {
    const { item: host } = await pool.get(`hosts/${encodeURIComponent(name)}`);
    return [
      facts({
        State: state,
        Stranded: stranded_by && `its free devices are short of ${stranded_by}`,
        Allocations: number(host.allocations),
        Labels: labels(host),
        Traits: host.traits.join(", "),
        Draining: Object.keys(host.draining).join(", "),
        "Held for": host.held_for.join(", "),
        Reported: moment(host.reported_at),
      }),
      element(
        "table",
        element(
          "tbody",
          host.providers.map((provider) => providerRow(provider, view.resources)),
        ),
      ),
    ];
  });
}

const labels = (owner) =>
  Object.entries(owner.labels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(", ");

function providerRow(provider, types) {
  const stocks = Object.entries(provider.resources).map(([type, { used, total }]) => {
    const unit = types[type]?.unit;
    const figures = element("p.note", `${type}: ${amount(used, unit)} of ${amount(total, unit)}`);
    return element("div", figures, element("div.bar", span("full", 0, used / total)));
  });
  const remarks = [
    provider.healthy === false && "unhealthy",
    provider.holders && `shared by ${provider.holders}`,
    provider.function,
  ];
  const heading = element("th", provider.name, element("p.note", remarks.filter(Boolean).join(" · ")));
  return element("tr", heading, element("td", element("div.stocks", stocks)));
}
