// The browsing formats: a pool of products, one of them in full, and the considered and rejected ones.
// The buttons always act on the one that is shown in full.

import { actions, arrowKeys, button, element, picture, productLines, productName, tabStop } from "../dom.js";
import { GLANCE_MS, turned } from "../haste.js";

const KINDS = new Map([[true, "consider"], [false, "reject"]]);
// A mouse that stays within a tremor of one spot for this long is pointing, and not on its way to a button.
const REST_MS = 200;
// One that was heading for the product may only be hesitating, so it has to stay longer.
const REST_ON_THE_WAY_MS = 700;
const TREMOR_PX = 3;

export const wide = true;

function marksOffered(view) {
  return { "consider-only": [true], "reject-only": [false] }[view.format] ?? [true, false];
}

export function defaults(view, say) {
  const offered = marksOffered(view);
  const task = offered.length > 1 ? "evaluate" : KINDS.get(offered[0]);
  return [say(task === "reject" ? "reject_title" : "consider_title"), say(`${task}_text`)];
}

// The handlers that call `onRest` when the mouse comes to rest on an element beside `card`.
function resting(card, onRest) {
  let timer, spot;
  return {
    onpointermove(event) {
      if (event.pointerType !== "mouse" || (spot && Math.hypot(event.x - spot.x, event.y - spot.y) <= TREMOR_PX)) return;
      spot = event;
      clearTimeout(timer);
      const isOnTheWay = event.movementX * (card.getBoundingClientRect().x - event.x) > 0;
      timer = setTimeout(onRest, isOnTheWay ? REST_ON_THE_WAY_MS : REST_MS);
    },
    onpointerleave() {
      clearTimeout(timer);
      spot = null;
    },
  };
}

export function draw(view, page) {
  const { say, place } = page;
  const offered = marksOffered(view);
  const marksAll = offered.length > 1;
  const marks = view.products.map((_, index) => page.draft?.marks[index] ?? null);
  const seen = marks.map((mark, index) => mark !== null || Boolean(page.draft?.seen?.[index]));
  const name = (index) => productName(view, index, say);
  const image = () => view.format !== "text-only" && picture(view.picture);
  const isDue = (index) => (marksAll ? marks[index] === null : !seen[index]);
  const nextDue = (from) => marks.map((_, step) => (from + step) % marks.length).find(isDue);
  place.shown ??= nextDue(0) ?? 0;
  place.listed ??= offered[0];
  let wasWarned = false;
  let glance;

  const card = element("section.card.product");
  const pointing = (index) => ({
    type: "button",
    ...resting(card, () => show(index)),
    onclick: (event) => {
      show(index);
      see();
      card.scrollIntoView({ block: "nearest" });
      if (!event.detail) decide.firstChild.focus();
    },
  });
  const tiles = marks.map((_, index) =>
    element("button.tile", { ...pointing(index), onfocus: () => show(index) }, image(), element("span", {}, index + 1)));
  const pool = element("div.tiles", {}, tiles);
  arrowKeys(tiles, () => getComputedStyle(pool).gridTemplateColumns.split(" ").length);

  const details = element("div", { "aria-live": "polite" });
  const deciders = offered.map((mark) => button(KINDS.get(mark), say(KINDS.get(mark)), () => setMark(mark)));
  const putBack = button("quiet", say("put_back"), () => setMark(null));
  const skip = !marksAll && button("secondary", say("next_product"), () => (see(), moveOn((place.shown + 1) % marks.length)));
  const decide = element("div.decide", {}, skip, deciders.reverse());
  card.append(details, decide);

  const tabs = offered.map((mark) => element("button", { type: "button", onclick: () => ((place.listed = mark), drawLists()) }));
  const list = element("ul.marked");
  const status = element("span.hint", { role: "status" });
  const onward = button("primary", say("continue"), submit);

  function show(index) {
    if (details.dataset.shown === `${index} ${marks[index]}`) return;
    details.dataset.shown = `${index} ${marks[index]}`;
    place.shown = index;
    const kind = KINDS.get(marks[index]);
    const state = kind && [element(`small.state.${kind}`, {}, say(`${kind}ed`)), putBack];
    details.replaceChildren(element("h2", {}, image(), name(index), state), productLines(view, index));
    tabStop(tiles, tiles[index]);
    drawPool();
    // One that only flashed by has not been seen. A hidden tab gets no frame, so nothing is seen there.
    clearTimeout(glance);
    glance = setTimeout(() => requestAnimationFrame(() => place.shown === index && see()), GLANCE_MS);
  }

  function see() {
    if (marksAll || seen[place.shown]) return;
    seen[place.shown] = true;
    page.save({ marks, seen });
    drawPool();
  }

  function bringUp(index) {
    show(index);
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  }

  // To the next product that is due. After the last, to Continue, which a phone has out of sight. Later, to `otherwise`.
  function moveOn(otherwise) {
    const due = nextDue(place.shown);
    const isLast = due === undefined && !place.hasFinished;
    const index = due ?? (isLast ? place.shown : otherwise);
    if (isLast || index !== place.shown) {
      turned();
      decide.animate({ opacity: [0.3, 0.3, 1] }, GLANCE_MS);
    }
    bringUp(index);
    place.hasFinished = due === undefined;
    if (isLast) onward.focus();
  }

  function setMark(mark) {
    marks[place.shown] = mark;
    seen[place.shown] = true;
    page.save({ marks, seen });
    drawLists();
    if (mark !== null) return moveOn(place.shown);
    show(place.shown);
    decide.firstChild.focus();
  }

  function drawPool() {
    tiles.forEach((tile, index) => {
      const kind = KINDS.get(marks[index]) ?? (marksAll ? "" : seen[index] ? "seen" : "unseen");
      const state = marks[index] === null ? kind : `${kind}ed`;
      tile.className = `tile ${kind}`;
      tile.setAttribute("aria-current", index === place.shown);
      tile.setAttribute("aria-label", state ? `${name(index)}: ${say(state)}` : name(index));
    });
    const done = marks.filter((_, index) => !isDue(index)).length;
    status.textContent = say(marksAll ? "decided" : "seen_count", { done, all: marks.length });
  }

  function entry(index) {
    const summary = view.products[index].lines.slice(0, 3).map((line) => line.text).join(" · ");
    return element("li", {}, element("button", pointing(index), image(),
      element("span", {}, element("b", {}, name(index)), element("small", {}, summary))));
  }

  function drawLists() {
    const having = (mark) => marks.flatMap((its, index) => (its === mark ? [index] : []));
    tabs.forEach((tab, n) => {
      tab.textContent = `${say(`${KINDS.get(offered[n])}ed`)} (${having(offered[n]).length})`;
      tab.setAttribute("aria-pressed", offered[n] === place.listed);
    });
    list.replaceChildren(...having(place.listed).map(entry));
    if (!list.firstChild) list.append(element("li.hint", {}, say("none_yet")));
  }

  function submit() {
    const due = nextDue(0);
    if (due !== undefined && (marksAll || view.see_all || !seen.includes(true))) {
      bringUp(due);
      decide.firstChild.focus();
      return page.notify(say(marksAll ? "decide_all" : "see_all"));
    }
    if (!wasWarned && marks.every((mark) => mark === null)) {
      wasWarned = true;
      turned();
      return page.notify(say("none_marked"));
    }
    page.submit({ marks, seen });
  }

  drawLists();
  show(place.shown);
  return [
    element("div.browse", {},
      element("section.card.pool", {}, element("h2", {}, say("pool"), " ", status), pool),
      card,
      element("section.card.sets", {}, element("div.tabs", {}, tabs), list)),
    actions(onward),
  ];
}
