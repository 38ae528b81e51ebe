// The browsing formats: a pool of products, a preview, and the considered and rejected ones.

import { actions, arrowKeys, button, element, picture, productLines, productName } from "../dom.js";

const KINDS = new Map([[true, "consider"], [false, "reject"]]);

export const wide = true;

function marksOffered(view) {
  return { "consider-only": [true], "reject-only": [false] }[view.format] ?? [true, false];
}

export function defaults(view, say) {
  const offered = marksOffered(view);
  const task = offered.length > 1 ? "evaluate" : KINDS.get(offered[0]);
  return [say(task === "reject" ? "reject_title" : "consider_title"), say(`${task}_text`)];
}

export function draw(view, page) {
  const { say } = page;
  const offered = marksOffered(view);
  const marksAll = offered.length > 1;
  const marks = view.products.map((_, index) => page.draft?.marks[index] ?? null);
  const name = (index) => productName(view, index, say);
  const image = () => view.format !== "text-only" && picture(view.picture);
  let selected = Math.max(marks.indexOf(null), 0);
  let listed = offered[0];
  let wasWarned = false;

  // Pointing at a product previews it, and a click selects it for a decision.
  const pointing = (index) => ({
    type: "button",
    onpointermove: (event) => event.pointerType === "mouse" && preview(index),
    onfocus: () => preview(index),
    onblur: () => preview(selected),
    onclick: (event) => {
      selected = index;
      update();
      card.scrollIntoView({ block: "nearest" });
      if (!event.detail) decide.firstChild.focus();
    },
  });
  const restoring = { onpointerleave: () => preview(selected) };

  const tiles = marks.map((_, index) => element("button.tile", pointing(index), image(), element("span", {}, index + 1)));
  const pool = element("div.tiles", restoring, tiles);
  arrowKeys(tiles, () => getComputedStyle(pool).gridTemplateColumns.split(" ").length);

  const details = element("div", { "aria-live": "polite" });
  const deciders = offered.map((mark) => button(KINDS.get(mark), say(KINDS.get(mark)), () => setMark(mark)));
  const putBack = button("quiet", say("put_back"), () => setMark(null));
  const skip = !marksAll && button("secondary", say("next_product"), () => select((selected + 1) % marks.length));
  const decide = element("div.decide", {}, skip, deciders.reverse());
  const card = element("section.card.product", {}, details, decide);

  const tabs = offered.map((mark) => element("button", { type: "button", onclick: () => ((listed = mark), update()) }));
  const list = element("ul.marked", restoring);
  const status = element("span.hint", { role: "status" });
  const onward = button("primary", say("continue"), submit);

  function preview(index) {
    if (details.dataset.shown === `${index} ${marks[index]} ${selected}`) return;
    details.dataset.shown = `${index} ${marks[index]} ${selected}`;
    const kind = KINDS.get(marks[index]);
    const state = kind && element(`small.state.${kind}`, {}, say(`${kind}ed`));
    details.replaceChildren(
      element("h2", {}, image(), name(index), state, kind && index === selected && putBack), productLines(view, index));
    card.classList.toggle("glimpse", index !== selected);
  }

  function select(index) {
    selected = index;
    update();
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  }

  function setMark(mark) {
    marks[selected] = mark;
    page.save({ marks });
    const ahead = marks.map((_, step) => (selected + step) % marks.length).find((index) => marks[index] === null);
    select(ahead ?? selected);
    if (mark === null) decide.firstChild.focus();
    else if (ahead === undefined) onward.focus();
  }

  function entry(index) {
    const summary = view.products[index].lines.slice(0, 3).map((line) => line.text).join(" · ");
    return element("li", {}, element("button", pointing(index), image(),
      element("span", {}, element("b", {}, name(index)), element("small", {}, summary))));
  }

  function update() {
    page.notify("");
    const having = (mark) => marks.flatMap((its, index) => (its === mark ? [index] : []));
    tiles.forEach((tile, index) => {
      const kind = KINDS.get(marks[index]);
      tile.className = `tile ${kind ?? ""}`;
      tile.setAttribute("aria-current", index === selected);
      tile.setAttribute("aria-label", kind ? `${name(index)}: ${say(`${kind}ed`)}` : name(index));
    });
    tabs.forEach((tab, n) => {
      tab.textContent = `${say(`${KINDS.get(offered[n])}ed`)} (${having(offered[n]).length})`;
      tab.setAttribute("aria-pressed", offered[n] === listed);
    });
    list.replaceChildren(...having(listed).map(entry));
    if (!list.firstChild) list.append(element("li.hint", {}, say("none_yet")));
    if (marksAll) status.textContent = say("decided", { done: marks.length - having(null).length, all: marks.length });
    preview(selected);
  }

  function submit() {
    if (marksAll && marks.includes(null)) {
      select(marks.indexOf(null));
      decide.firstChild.focus();
      return page.notify(say("decide_all"));
    }
    if (!wasWarned && marks.every((mark) => mark === null)) {
      wasWarned = true;
      return page.notify(say("none_marked"));
    }
    page.submit({ marks });
  }

  update();
  return [
    element("div.browse", {},
      element("section.card.pool", {}, element("h2", {}, say("pool")), pool),
      card,
      element("section.card.sets", {}, element("div.tabs", {}, tabs), list)),
    actions(status, onward),
  ];
}
