// Figures, tables and lists leave the page as files, or by the clipboard.

import { all, make, onClick } from "./data.js";

const PNG_WIDTH = 2400; // pixels at the least: eight inches at 300 to the inch

function saveBlob(name, blob) {
  make("a", { href: URL.createObjectURL(blob), download: name }).click();
}

export const saveText = (name, text) => saveBlob(name, new Blob([text]));

export async function copyText(button, text) {
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    button.textContent = "The browser refused; use Save";
  }
  setTimeout(() => {
    button.textContent = button.dataset.label;
  }, 2500);
}

/** Return a figure as SVG that stands alone: a plot as it is, or a sheet with its pictures put in. */
function standalone(name) {
  const holder = document.querySelector(`[data-figure="${name}"]`);
  const svg = (holder.content ?? holder).querySelector("svg").cloneNode(true);
  for (const live of all(".live", svg)) live.remove();
  const pictures = all(".row figure:not(.added) img:not(.heat)", holder.closest("[id]"));
  for (const [place, image] of all("image", svg).entries()) {
    image.setAttribute("href", pictures[place].src);
  }
  return new XMLSerializer().serializeToString(svg);
}

async function asPng(svg) {
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const scale = Math.ceil(PNG_WIDTH / image.width);
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

export function startSaving() {
  const text = (button) => button.closest("details").querySelector("pre").textContent;
  onClick("[data-copy-text]", (button) => copyText(button, text(button)));
  onClick("[data-save-text]", (button) => saveText(button.dataset.saveText, text(button)));
  onClick("[data-save]", async ({ dataset: { save } }) => {
    const [name, kind] = save.split(".");
    if (kind === "svg") saveText(save, standalone(name));
    else saveBlob(save, await asPng(standalone(name)));
  });
}
