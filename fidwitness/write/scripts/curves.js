// A run's curves: the value at each checkpoint, and the way to its report.

import { data, make, overlayPath, pointIn } from "./data.js";

function startCurve(plot, [[first, last], readings]) {
  const svg = plot.firstElementChild;
  const cursor = overlayPath(svg, "cursor");
  const reading = plot.parentElement.querySelector("[data-reading]");
  const gap = (last - first) / (readings.length - 1) || 1;
  let place = -1;

  function point(wanted) {
    place = Math.max(0, Math.min(readings.length - 1, Math.round(wanted)));
    const [name, href] = data.checkpoints[place];
    cursor.setAttribute("d", `M${first + gap * place} 30V${svg.viewBox.baseVal.height - 42}`);
    reading.replaceChildren(href ? make("a", { href }, name) : name, `: ${readings[place]}`);
  }

  const follow = (event) => point((pointIn(svg, event).x - first) / gap);
  const open = () => reading.querySelector("a")?.click();
  const ariaLabel = `${svg.ariaLabel}: arrow keys move, and Enter opens a checkpoint's report`;
  Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel });
  plot.onpointermove = follow;
  plot.onclick = (event) => {
    follow(event);
    open();
  };
  plot.onkeydown = (event) => {
    const wanted = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: Infinity }[
      event.key
    ];
    if (event.altKey || (wanted === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (wanted === undefined) open();
    else point(wanted);
  };
}

export function startCurves() {
  for (const [name, curve] of Object.entries(data.curves ?? {})) {
    startCurve(document.querySelector(`.plot[data-figure="${name}"]`), curve);
  }
}
