"use strict";
document.documentElement.classList.add("has-script");

const byId = (id) => document.getElementById(id);

// Children are appended as nodes or as text, never parsed, so a label cannot become markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function asPng(address) {
  const image = element("img", { src: address });
  await image.decode();
  const canvas = element("canvas", { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

async function saveChart(button) {
  const svg = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(button.parentElement.dataset.svg);
  const href = button.value === "png" ? await asPng(svg) : svg;
  element("a", { href, download: `${button.closest("figure").dataset.name}.${button.value}` }).click();
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("#print")) print();
  if (target.matches(".save button")) saveChart(target);
  if (target.matches("nav a")) {
    // A notebook's frame resolves "#section" against the notebook's address, so links are followed by hand.
    event.preventDefault();
    const section = byId(target.getAttribute("href").slice(1));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  }
});
