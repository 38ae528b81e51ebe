import { actions, element, picture, productName, sideways } from "../dom.js";

export const wide = true;
export const defaults = (view, say) => [say("choice_title"), ""];

export function draw(view, page) {
  const { say } = page;
  const name = (index) => productName(view, index, say);
  let choice = page.draft?.choice ?? null;
  const radios = new Map();
  const columns = view.products.map(() => []);

  function radio(value, label, fullLabel) {
    radios.set(value, element("input", { type: "radio", name: "choice", "aria-label": fullLabel, onchange: () => pick(value) }));
    return element("label.option", {}, radios.get(value), element("span", {}, label));
  }

  function row(heading, tag, content) {
    const cells = view.products.map((product, index) => element(tag, { onclick: () => pick(index) }, content(product, index)));
    cells.forEach((cell, index) => columns[index].push(cell));
    return element("tr", {}, view.attribute_names && element("th", { scope: "row" }, heading), cells);
  }

  function pick(value) {
    if (value === choice) return;
    choice = value;
    page.save({ choice });
    update();
  }

  function update() {
    radios.forEach((input, value) => (input.checked = value === choice));
    columns.forEach((cells, index) => cells.forEach((cell) => cell.classList.toggle("picked", index === choice)));
  }

  function onsubmit(event) {
    event.preventDefault();
    if (choice === null) page.notify(say("choose_first"));
    else page.submit({ choice });
  }

  const level = (line) => element("span.level", {}, picture(line.picture), line.text);
  const table = element("table", {},
    element("thead", {}, row("", "th", (_, index) => [picture(view.picture), name(index)])),
    element("tbody", {}, view.products[0].lines.map((line, n) => row(line.label, "td", (product) => level(product.lines[n])))),
    element("tfoot", {}, row("", "td", (_, index) => radio(index, say("choose"), `${say("choose")}: ${name(index)}`))));
  const form = element(view.products.length > 3 ? "form.choice" : "form.choice.few", { onsubmit },
    sideways("div", table, view, page),
    view.none && radio("none", say("none_of_these")),
    actions(element("span.hint", {}, say("count", view)), element("button.button.primary", { type: "submit" }, say("continue"))));
  update();
  return form;
}
