// One product at a time, with no way back: the no-browsing and adaptive formats.

import { button, element, picture, productLines, productName } from "../dom.js";

export const defaults = (view, say) => [say("single_title"), ""];

export function draw(view, page) {
  const count = page.say(view.format === "adaptive" ? "count_at_most" : "count", view);
  return element("section.card.product", {},
    element("h2", {}, picture(view.picture), productName(view, view.part - 1, page.say), element("small", {}, count)),
    productLines(view, 0),
    element("div.decide", {},
      button("reject", page.say("reject"), () => page.submit({ marks: [false] })),
      button("consider", page.say("consider"), () => page.submit({ marks: [true] }))));
}
