// What explorer.py and run_page.py put into the page, and small helpers for the DOM.

export const data = JSON.parse(document.getElementById("data").textContent);

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export const count = (number) => number.toLocaleString("en");

export const plural = { real: "reals", fake: "fakes", baseline: "baseline images" };

/** Make an element. Children that are strings stay text. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Add an empty path to a plot, for the script to draw with. It is left out of saved figures. */
export function overlayPath(svg, className) {
  const path = document.createElementNS(svg.namespaceURI, "path");
  path.setAttribute("class", `${className} live`);
  return svg.insertBefore(path, svg.querySelector(".pin"));
}

/** Return where a pointer is, in a plot's own units. */
export function pointIn(svg, event) {
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
}

/** Call `act` with the nearest element that matches, whenever one is clicked. */
export function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target, event);
  });
}

/** Put a floating box beside a rectangle on the screen, and keep it within the window. */
export function placeBeside(box, { left, top, bottom }) {
  const fits = bottom + box.offsetHeight + 12 < innerHeight;
  box.style.left = `${Math.max(8, Math.min(left, innerWidth - box.offsetWidth - 8))}px`;
  box.style.top = `${Math.max(8, fits ? bottom + 6 : top - box.offsetHeight - 6)}px`;
}
