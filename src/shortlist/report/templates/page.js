"use strict";
document.documentElement.classList.add("has-script");
document.getElementById("print").addEventListener("click", () => print());

// A preview frame resolves "#section" against its host's address, so links are followed by hand.
document.querySelector("nav").addEventListener("click", (event) => {
  if (!event.target.hash) return;
  event.preventDefault();
  const section = document.getElementById(decodeURIComponent(event.target.hash.slice(1)));
  section.scrollIntoView();
  section.focus({ preventScroll: true });
});

async function asPng(address) {
  const image = new Image();
  image.src = address;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const button of document.querySelectorAll(".save button")) {
  button.addEventListener("click", async () => {
    const svg = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(button.parentElement.dataset.svg);
    const href = button.value === "png" ? await asPng(svg) : svg;
    const download = `${button.closest("figure").dataset.name}.${button.value}`;
    Object.assign(document.createElement("a"), { href, download }).click();
  });
}
