// Ranking: a product is picked into an ordered list, where buttons or dragging move it. The list starts empty, so
// that the shuffled order in which the products appear can never pass for an answer.

import { actions, button, element, productName } from "../dom.js";
import { turned } from "../haste.js";

// A drag that comes this close to the window's edge scrolls the page.
const EDGE_PX = 90;

export const wide = true;
export const defaults = (view, say) => [say("ranking_title"), say("ranking_text")];

export function draw(view, page) {
  const { say } = page;
  const order = page.draft?.order ?? [];
  const name = (index) => productName(view, index, say);
  const isCommon = (line) =>
    view.products.every((product) => product.lines.some((its) => its.attribute === line.attribute && its.text === line.text));
  const common = view.products[0].lines.filter(isCommon).map((line) => `${line.label}: ${line.text}`);

  const ranked = element("ol.ranked");
  const unranked = element("ul.unranked");
  const rest = element("section", {}, element("h2", {}, say("unranked")), unranked);
  const status = element("span.hint", { role: "status" });
  const onward = button("primary", say("continue"), () =>
    (order.length === view.places ? page.submit({ order }) : page.notify(say("rank_all", view))));
  const rows = view.products.map(row);

  function row(product, index) {
    const tool = (kind, sign, label, onclick) =>
      element(`button.button.tool.${kind}`, { type: "button", title: say(label), "aria-label": `${say(label)}: ${name(index)}`, onclick }, sign);
    const step = (by) => (event) => {
      move(index, Math.max(order.indexOf(index) + by, 0));
      event.currentTarget.focus();
    };
    const pick = element("button.button.pick", { type: "button", "aria-describedby": `product${index}`, onclick: (event) => toggle(index, event) });
    const place = element("span.place", { onpointerdown: (event) => drag(event, index) });
    const differences = product.lines.filter((line) => !isCommon(line)).map((line) =>
      element("li", {}, element("small", {}, line.label), " ", line.text));
    const node = element("li.card", {},
      element("h3", { id: `product${index}` }, place, name(index)),
      element("ul.differences", {}, differences),
      element("div.tools", {}, pick, tool("up", "↑", "move_up", step(-1)), tool("down", "↓", "move_down", step(1)),
        tool("back", "✕", "put_back", (event) => toggle(index, event))));
    return { node, pick, place };
  }

  // The keyboard's focus goes to where the next step is. A pointer leaves the page where it is.
  function toggle(index, event) {
    const left = [...unranked.children];
    const after = left[left.indexOf(rows[index].node) + 1] ?? left[0];
    const isRanked = order.includes(index);
    if (isRanked) order.splice(order.indexOf(index), 1);
    else order.push(index);
    turned();
    changed();
    const next = isRanked ? rows[index].pick : order.length === view.places ? onward : after.querySelector(".pick");
    next.focus({ preventScroll: event.detail > 0 });
  }

  function move(index, place) {
    order.splice(order.indexOf(index), 1);
    order.splice(place, 0, index);
    changed();
  }

  function drag(start, index) {
    start.preventDefault();
    const { node } = rows[index];
    const dragging = new AbortController();
    const listen = (type, handler) => addEventListener(type, handler, { signal: dragging.signal });
    const middle = (other) => rows[other].node.getBoundingClientRect().top + rows[other].node.offsetHeight / 2;
    node.classList.add("dragged");
    listen("pointermove", ({ clientY }) => {
      scrollBy(0, (Math.min(clientY - EDGE_PX, 0) + Math.max(clientY - (innerHeight - EDGE_PX), 0)) / 4);
      const place = order.filter((other) => other !== index && middle(other) < clientY).length;
      if (place !== order.indexOf(index)) move(index, place);
    });
    for (const type of ["pointerup", "pointercancel"]) listen(type, () => (dragging.abort(), node.classList.remove("dragged")));
  }

  function changed() {
    page.save({ order });
    update();
  }

  function update() {
    rows.forEach(({ pick, place }, index) => {
      pick.disabled = order.length === view.places;
      pick.textContent = pick.disabled ? say("unranked") : say("rank", { place: order.length + 1 });
      place.textContent = order.indexOf(index) + 1;
      place.title = say("ranked", { place: place.textContent });
    });
    ranked.replaceChildren(...order.map((index) => rows[index].node));
    if (!order.length) ranked.append(element("li.hint", {}, say("none_yet")));
    unranked.replaceChildren(...rows.filter((_, index) => !order.includes(index)).map(({ node }) => node));
    rest.hidden = !unranked.firstChild;
    status.textContent = say("ranked_count", { done: order.length, all: view.places });
  }

  update();
  return [
    element("div.ranking", {},
      common.length > 0 && element("p.hint.common", {}, element("b", {}, say("in_common")), ` ${common.join(" · ")}`),
      element("section", {}, element("h2", {}, say("your_order")), ranked),
      rest),
    element("div.pinned", {}, actions(status, onward)),
  ];
}
