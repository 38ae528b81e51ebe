// Building pages. Text only ever enters as text nodes, so nothing in a study or an answer can become markup.

export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function button(kind, label, onclick) {
  return element(`button.button.${kind}`, { type: "button", onclick }, label);
}

export function actions(...children) {
  return element("div.actions", {}, ...children);
}

export function picture(name) {
  return name && element("img", { src: `picture?name=${encodeURIComponent(name)}`, alt: "", draggable: "false" });
}

// A blank line starts a paragraph, and "- " starts an item of a list.
export function prose(text) {
  const blocks = [];
  for (const paragraph of text.split(/\n\s*\n/).filter((part) => part.trim())) {
    const [lead, ...items] = paragraph.split(/^\s*- /m);
    if (lead.trim()) blocks.push(element("p", {}, lead));
    if (items.length) blocks.push(element("ul", {}, items.map((item) => element("li", {}, item))));
  }
  return blocks.length > 0 && element("div.prose", {}, blocks);
}

export function productName(view, index, say) {
  return `${view.noun || say("product")} ${view.numbers?.[index] ?? index + 1}`;
}

export function productLines(view, index) {
  const plain = view.format === "text-only";
  const lines = view.products[index].lines.map((line) =>
    element("li", {}, !plain && picture(line.picture),
      element("span", {}, element("small", {}, line.label), " ", element("b", {}, line.text))));
  return element(plain ? "ul.lines.plain" : "ul.lines", {}, lines);
}

// A table of products, with a hint whenever some of its columns do not fit.
export function sideways(selector, table, view, page) {
  const hint = element("p.hint.swipe", { hidden: true }, page.say("board_swipe", { count: view.products.length }));
  const frame = element(`${selector}.card.scrolls`, {}, table);
  const sizes = new ResizeObserver(() => (hint.hidden = frame.scrollWidth <= frame.clientWidth));
  for (const box of [frame, table]) sizes.observe(box);
  return [hint, frame];
}

export function tabStop(cells, stop) {
  for (const cell of cells) cell.tabIndex = cell === stop ? 0 : -1;
}

// Makes a grid of cells one stop for the Tab key, within which the arrow keys move the focus and do nothing else.
export function arrowKeys(cells, columnCount) {
  tabStop(cells, cells[0]);
  cells.forEach((cell, index) => {
    cell.addEventListener("focus", () => tabStop(cells, cell));
    cell.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount(), ArrowDown: columnCount() }[event.key];
      if (!step) return;
      event.preventDefault();
      cells[index + step]?.focus();
    });
  });
}
