// A term's meaning opens beside it. Without script, its link leads to the list at the end.

import { onClick, placeBeside } from "./data.js";

export function startTerms() {
  const meaning = document.getElementById("meaning");
  onClick("a.term", (link, event) => {
    event.preventDefault();
    const list = document.createElement("dl");
    list.append(...document.querySelector(link.hash).cloneNode(true).children);
    meaning.replaceChildren(list);
    meaning.togglePopover(true);
    placeBeside(meaning, link.getBoundingClientRect());
  });
  addEventListener("scroll", () => meaning.togglePopover(false));
}
