// Asks the allocator why a request waits now.

import { showDetails } from "../details.js";
import { element, facts } from "../dom.js";
import { amount, counted, moment, number } from "../format.js";

export function explain(pool, view, name) {
  showDetails(name, async () => {
    const { data } = await pool.post("explain", { name });
    const { reason = {} } = data;
    const ruledOut = Object.entries(reason.ruled_out ?? {}).map(
      ([cause, hosts]) => `${counted(hosts, "host")} by ${cause}`,
    );
    return [
      element("p.lead", reason.message ?? "It is running."),
      facts({
        State: data.state && `${data.state} since ${moment(data.since)}`,
        Reason: reason.code,
        Queue: data.queue,
        Place: data.place && `${number(data.place)} of ${number(data.waiting)} waiting there`,
        "Ruled out": ruledOut.join(", "),
        Nearest: reason.nearest && nearest(reason.nearest, view.resources),
        "Held for it": data.holds?.join(", "),
      }),
    ];
  });
}

function nearest({ host, constraint, resource, needed, left }, types) {
  if (needed == null) return `${host}: ${constraint}`;
  const unit = types[resource]?.unit;
  return `${host}: needs ${amount(needed, unit)} ${resource}, has ${amount(left, unit)} left`;
}
