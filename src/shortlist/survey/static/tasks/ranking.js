// Ranking by picking products in order, which works alike by mouse, touch and keyboard.

import { actions, button, element, productLines } from "../dom.js";

export const wide = true;
export const defaults = (view, say) => [say("ranking_title"), say("ranking_text")];

export function draw(view, page) {
  const { say } = page;
  let order = page.draft?.order ?? [];
  const status = element("span.hint", { role: "status" });
  const pickers = view.products.map((_, index) =>
    element("button.button.secondary", { type: "button", "aria-describedby": `product${index}`, onclick: () => toggle(index) }));
  const cards = pickers.map((picker, index) =>
    element("section.card", {}, element("div", { id: `product${index}` }, productLines(view, index)), picker));

  function toggle(index) {
    if (order.includes(index)) order = order.filter((other) => other !== index);
    else order = [...order, index];
    page.save({ order });
    page.notify("");
    update();
  }

  function update() {
    pickers.forEach((picker, index) => {
      const place = order.indexOf(index) + 1;
      picker.disabled = !place && order.length === view.places;
      picker.textContent = picker.disabled ? say("unranked") : say(place ? "ranked" : "rank", { place: place || order.length + 1 });
      picker.setAttribute("aria-pressed", place > 0);
      cards[index].classList.toggle("picked", place > 0);
    });
    status.textContent = say("ranked_count", { done: order.length, all: view.places });
  }

  const submit = () => (order.length === view.places ? page.submit({ order }) : page.notify(say("rank_all", view)));
  update();
  return [element("div.ranking", {}, cards), element("div.pinned", {}, actions(status, button("primary", say("continue"), submit)))];
}
