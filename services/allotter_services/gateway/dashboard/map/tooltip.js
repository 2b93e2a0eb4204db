// A host in a few lines, beside the tile that is pointed at or has the keyboard's focus.

import { byId, element } from "../lib/dom.js";
import { patch } from "../lib/patch.js";
import { linesOf } from "./tile.js";

const GAP = 6;

export class Tooltip {
  constructor(frame, tiles) {
    Object.assign(this, { frame, tiles, node: byId("tooltip"), link: null });
    const attach = (link) => {
      this.link = link;
      this.show();
    };
    frame.addEventListener(
      "pointerover",
      (event) => event.pointerType === "mouse" && attach(event.target.closest(".tile")),
    );
    frame.addEventListener("focusin", ({ target }) => attach(target.closest(".tile:focus-visible")));
    for (const type of ["pointerleave", "focusout", "click"]) frame.addEventListener(type, () => attach(null));
    addEventListener("keydown", ({ key }) => key === "Escape" && attach(null));
    addEventListener("scroll", () => this.show());
  }

  show() {
    const { link, node } = this;
    const tile = link?.isConnected && this.tiles.get(link.dataset.name);
    const [at, sight] = [link?.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    node.hidden = !tile || at.bottom < sight.top || at.top > sight.bottom;
    if (node.hidden) return;
    patch(
      node,
      element("b", tile.name),
      linesOf(tile).map((line) => element("p", line)),
    );
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = at.bottom + GAP + node.offsetHeight < clientHeight;
    node.style.left = `${Math.max(Math.min(at.left, clientWidth - node.offsetWidth - GAP), GAP)}px`;
    node.style.top = `${fitsBelow ? at.bottom + GAP : at.top - GAP - node.offsetHeight}px`;
  }
}
