// Asks the allocator why a request waits now.

import { showDetails } from "../details.js";
import { element, facts } from "../dom.js";
import { moment, number } from "../format.js";

export function explain(pool, name) {
  showDetails(name, async () => {
    const { data } = await pool.post("explain", { name });
    return [
      element("p.lead", data.reason?.message ?? "It is running."),
      facts({
        State: data.state && `${data.state} since ${moment(data.since)}`,
        Reason: data.reason?.code,
        Queue: data.queue,
        Place: data.place && `${number(data.place)} of ${number(data.waiting)} waiting there`,
        "Held for it": data.holds?.join(", "),
      }),
    ];
  });
}
