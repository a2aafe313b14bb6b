// A finding opens up: the rest of its group, its file names, and the images at any score.

import { all, count, data, make, overlayPath, plural, pointIn } from "./data.js";
import { copyText, saveText } from "./saving.js";
import { activate, tile } from "./tiles.js";

const MORE = 20; // images for each click
const AT_A_SCORE = 6;

function startGroup(card, { heavy, sides, names }) {
  const row = card.querySelector(`.row[data-side="${heavy}"]`);
  if (!row) return;
  const { images, inside, count: total } = sides[heavy];
  const tiles = row.querySelector(".tiles");
  const shown = new Set(all("figure", tiles).map((figure) => Number(figure.dataset.image)));
  const rest = images.filter(([number]) => !shown.has(number));
  const places = new Map(images.map(([number, , place]) => [number, place]));
  const more = row.querySelector("[data-more]");
  more.hidden = !rest.length;
  more.onclick = () => {
    const added = rest.splice(0, MORE).map(([number, , place]) => {
      if (inside !== null && place > inside && !tiles.querySelector(".cut")) {
        tiles.append(make("p", { className: "cut" }, "The cut-off: these no longer count."));
      }
      // The first row passes over near twins, which now take their places in it.
      const next = all("figure", tiles).find(({ dataset }) => places.get(+dataset.image) > place);
      return tiles.insertBefore(tile(number, `number ${count(place)}`), next ?? null);
    });
    activate(tiles);
    added[0].firstElementChild.focus();
    more.hidden = !rest.length;
  };

  const here = images.filter(([, , place]) => place <= inside).length;
  const about = [
    inside === null
      ? `The names are those of the top ${names.length}.`
      : `${count(inside)} of ${count(total)} ${plural[heavy]} score above the cut-off.`,
    here < inside ? `This page shows ${count(here)} of them, from all through the group.` : "",
    names.length < inside ? `It names the top ${count(names.length)}; images.csv has all.` : "",
  ];
  row.querySelector("[data-about-group]").textContent = about.join(" ");
  const list = names.map((name) => `${name}\n`).join("");
  row.querySelector("[data-copy-names]").onclick = ({ target }) => copyText(target, list);
  row.querySelector("[data-save-names]").onclick = () => saveText(`${card.id}-${heavy}.txt`, list);
}

function startHistogram(
  card,
  { axis: [low, high, left, top, right, bottom], sides, heavy, names },
) {
  const slider = card.querySelector("input[type=range]");
  const svg = card.querySelector(".plot svg");
  const cursor = overlayPath(svg, "cursor");
  const short = (score) => Number(score.toPrecision(3));

  function show() {
    const score = low + ((high - low) * slider.value) / 100;
    cursor.setAttribute("d", `M${left + ((right - left) * slider.value) / 100} ${top}V${bottom}`);
    slider.ariaValueText = `score ${short(score)}`;
    const rows = Object.entries(sides).flatMap(([side, { images }]) => {
      const gap = ([, own]) => Math.abs(own - score);
      const near = images.toSorted((a, b) => gap(a) - gap(b)).slice(0, AT_A_SCORE);
      const reaches = gap(near[0]) < (high - low) / 15;
      const title = reaches
        ? `Near a score of ${short(score)}: ${plural[side]}`
        : `No ${plural[side]} here are near ${short(score)}; the closest:`;
      const found = near.map(([number, own]) => tile(number, `score ${short(own)}`));
      return [
        make("h4", { className: side }, title),
        activate(make("div", { className: "tiles" }, ...found)),
      ];
    });
    card.querySelector("[data-at-score]").replaceChildren(...rows);
  }

  function pick(event) {
    if (event.buttons !== 1) return;
    slider.value = (100 * (pointIn(svg, event).x - left)) / (right - left);
    show();
  }

  // Start in the middle of the group, which shows how typical its top row is.
  const { images, inside } = sides[heavy];
  const [, start] =
    images.find(([, , place]) => place >= (inside ?? names.length) / 2) ?? images[0];
  slider.value = (100 * (start - low)) / (high - low);
  slider.oninput = show;
  svg.parentElement.classList.add("picks");
  svg.onpointerdown = pick;
  svg.onpointermove = pick;
  show();
}

export function startFindings() {
  for (const [name, ranking] of Object.entries(data.rankings ?? {})) {
    startGroup(document.getElementById(name), ranking);
    startHistogram(document.getElementById(name), ranking);
  }
}
