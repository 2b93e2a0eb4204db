// Previous and Next. The page's number is in the address, so no click depends on an answer having come.

import { asked, change } from "./address.js";
import { element } from "./dom.js";
import { number } from "./format.js";
import { patch } from "./patch.js";

export class Pager {
  constructor(node, size) {
    Object.assign(this, { node, size, last: Infinity });
    node.addEventListener("click", ({ target }) => {
      if (!target.dataset.step) return;
      const page = Math.min(Math.max(Math.min(this.page, this.last) + Number(target.dataset.step), 1), this.last);
      change({ page: page > 1 ? page : null });
    });
  }

  get page() {
    return Math.min(Math.max(parseInt(asked("page")) || 1, 1), 1e6);
  }

  get offset() {
    return (this.page - 1) * this.size;
  }

  show(total) {
    this.last = Math.max(Math.ceil(total / this.size), 1);
    const page = Math.min(this.page, this.last);
    const range = `${number((page - 1) * this.size + 1)}–${number(Math.min(page * this.size, total))} of ${number(total)}`;
    // A button that is `disabled` would lose the focus.
    const button = (text, step, isOff) => element("button", { "data-step": step, "aria-disabled": isOff }, text);
    patch(
      this.node,
      total > 0 && element("span.note", range),
      this.last > 1 && [button("Previous", -1, page === 1), button("Next", 1, page === this.last)],
    );
  }
}
