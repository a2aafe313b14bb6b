// The map of both sets: an image for each dot, and a finding's dots picked out.

import { all, data, overlayPath, placeBeside, pointIn } from "./data.js";
import { tile } from "./tiles.js";
import { view } from "./viewer.js";

const REACH = 24; // how far from a dot a pointer still means it, in the plot's units
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const byDistance = (x, y) =>
  data.dots.toSorted((a, b) => Math.hypot(a[1] - x, a[2] - y) - Math.hypot(b[1] - x, b[2] - y));

function startMarking(svg) {
  const paths = ["real", "fake"].map((side) => [side, overlayPath(svg, `marked ${side}`)]);
  for (const choice of all("input[name=marked]")) {
    choice.onchange = () => {
      for (const [side, path] of paths) {
        const { images = [], inside } = data.rankings[choice.value]?.sides[side] ?? {};
        const members = new Set(images.filter((each) => each[2] <= inside).map(([own]) => own));
        const dots = data.dots.filter(([number]) => members.has(number));
        if (dots.length) path.setAttribute("d", dots.map(([, x, y]) => `M${x} ${y}h0`).join(""));
        else path.removeAttribute("d");
      }
    };
  }
}

export function startMap() {
  const plot = document.querySelector("#map .plot");
  if (!plot) return;
  const svg = plot.firstElementChild;
  const box = document.getElementById("hover");
  startMarking(svg);
  const ring = overlayPath(svg, "cursor");
  let chosen = null;

  function choose(dot) {
    chosen = dot;
    box.hidden = !dot;
    ring.setAttribute(
      "d",
      dot ? `M${dot[1] - 7} ${dot[2]}a7 7 0 1 0 14 0a7 7 0 1 0 -14 0` : "M0 0",
    );
    if (!dot) return;
    box.replaceChildren(tile(dot[0], data.images[dot[0]].side));
    placeBeside(box, ring.getBoundingClientRect());
  }

  function under(event) {
    const { x, y } = pointIn(svg, event);
    const [dot] = byDistance(x, y);
    return Math.hypot(dot[1] - x, dot[2] - y) < REACH ? dot : null;
  }

  function enlarge() {
    const around = byDistance(chosen[1], chosen[2]).slice(0, 30);
    box.hidden = true;
    view([...new Set([chosen, ...around].map(([number]) => number))], 0);
  }

  Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel: "Map: arrow keys move" });
  plot.onpointermove = (event) => event.pointerType === "touch" || choose(under(event));
  plot.onpointerleave = (event) => event.pointerType === "touch" || choose(null);
  // A first touch shows the image, and a second one enlarges it.
  plot.onclick = (event) => (chosen && under(event) === chosen ? enlarge() : choose(under(event)));
  plot.onblur = () => {
    box.hidden = true;
  };
  addEventListener("scroll", () => box.hidden || placeBeside(box, ring.getBoundingClientRect()));
  plot.onkeydown = (event) => {
    const [, x, y] = chosen ?? [0, svg.width.baseVal.value / 2, svg.height.baseVal.value / 2];
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key];
      const ahead = (dot) => (dot[1] - x) * right + (dot[2] - y) * down > 1;
      choose(byDistance(x + 10 * right, y + 10 * down).find(ahead) ?? chosen);
    } else if (event.key === "Enter" && chosen) enlarge();
    else if (event.key === "Escape") choose(null);
    else return;
    event.preventDefault();
  };
}
