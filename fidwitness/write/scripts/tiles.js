// Small pictures: making them, and moving among them by keyboard.

import { all, data, make } from "./data.js";

// A picture that the page shows without script is not repeated in the data.
for (const picture of all("figure[data-image] img:not(.heat)")) {
  data.images[picture.closest("figure").dataset.image].src = picture.src;
}

export function frameOf(number) {
  const { src, name } = data.images[number];
  if (!src) return make("div", { className: "frame" }, "no pixels");
  const picture = make("img", { src, alt: name });
  picture.onload = () => {
    picture.classList.toggle("tiny", Math.max(picture.naturalWidth, picture.naturalHeight) <= 64);
  };
  return make("div", { className: "frame" }, picture);
}

export function tile(number, note = "") {
  const caption = make("figcaption", {}, data.images[number].name, make("span", {}, note));
  const figure = make("figure", { className: "added" }, frameOf(number), caption);
  figure.dataset.image = number;
  return figure;
}

/** Make a row's pictures buttons. Tab stops at the first, and the arrow keys reach the rest. */
export function activate(row) {
  for (const [place, figure] of all("figure[data-image]", row).entries()) {
    Object.assign(figure.firstElementChild, { role: "button", tabIndex: place ? -1 : 0 });
  }
  return row;
}

export function startTiles() {
  all(".tiles").forEach(activate);
  document.addEventListener("keydown", (event) => {
    if (!event.target.matches(".frame") || event.altKey) return;
    const frames = all(".frame[role]", event.target.closest(".tiles"));
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) frames[frames.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" || event.key === " ") event.target.click();
    else return;
    event.preventDefault();
  });
}
