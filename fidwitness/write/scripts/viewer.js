// One image at a time, large, with its scores, its heat map and its nearest images.

import { all, count, data, make, onClick, plural } from "./data.js";
import { activate, frameOf, tile } from "./tiles.js";

const viewer = document.getElementById("viewer");
const part = (name) => document.getElementById(`viewer-${name}`);
let viewed = { numbers: [], place: 0, section: null };

/** Open the viewer on one of some images. `section` names the finding that they came from. */
export function view(numbers, place, section = null) {
  viewed = { numbers, place, section };
  const number = numbers[place];
  const image = data.images[number];
  const heat = document.getElementById(section)?.querySelector(`[data-image="${number}"] .heat`);
  const frame = frameOf(number);
  if (heat) frame.append(heat.cloneNode());
  part("picture").replaceChildren(frame);
  part("heat").hidden = !heat;
  part("name").textContent = image.name;
  part("place").textContent = `${place + 1} of ${numbers.length}`;
  part("facts").replaceChildren(
    ...facts(number, section).flatMap(([term, text]) => [
      make("dt", {}, term),
      make("dd", {}, text),
    ]),
  );
  const nearest = image.nearest ?? [];
  const others = plural[data.images[nearest[0]]?.side];
  part("nearest-title").textContent = others
    ? `The nearest ${others}${image.ofAll ? "" : " among those on this page"}`
    : "";
  part("nearest").replaceChildren(...nearest.map((other) => tile(other)));
  activate(part("nearest"));
  const lost = !viewer.contains(document.activeElement);
  if (!viewer.open) viewer.showModal();
  if (lost) part("next").focus();
}

function facts(number, section) {
  const { side, label, realism } = data.images[number];
  const found = [
    ["From", label ? `${side}, labelled ${label}` : side],
    ...(realism ? [["Realism (about 1 is usual for a real image)", realism]] : []),
  ];
  for (const [name, ranking] of Object.entries(data.rankings ?? {})) {
    const own = ranking.sides[side];
    const [, score, place] = own?.images.find(([other]) => other === number) ?? [];
    if (place && (name === section || place <= own.inside)) {
      const standing =
        own.inside === null ? "" : `, ${place <= own.inside ? "above" : "below"} the cut-off`;
      const rank = `number ${count(place)} of ${count(own.count)} ${plural[side]}`;
      found.push([ranking.title, `Score ${score}: ${rank}${standing}`]);
    }
  }
  return found;
}

function step(by) {
  const { numbers, place, section } = viewed;
  view(numbers, (place + by + numbers.length) % numbers.length, section);
}

export function startViewer() {
  onClick(".frame[role]", (frame) => {
    const figures = all("figure[data-image]", frame.closest(".tiles"));
    const card = frame.closest("[data-of]");
    if (card?.querySelector(".heat-switch:checked")) viewer.querySelector("input").checked = true;
    view(
      figures.map((figure) => Number(figure.dataset.image)),
      figures.indexOf(frame.parentElement),
      viewer.open ? viewed.section : card?.dataset.of,
    );
  });
  onClick("[data-step]", (button) => step(Number(button.dataset.step)));
  onClick("#viewer-close", () => viewer.close());
  viewer.closedBy = "any";
  viewer.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.altKey && !event.target.matches(".frame")) step(by);
  });
}
