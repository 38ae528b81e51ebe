import { actions, element } from "../dom.js";

const REDIRECT_AFTER_MS = 1500;

export const defaults = (view, say) => [say("end_title"), say(`end_${view.status}`)];

// A preview shows where it would lead, since a panel would count the visit as a real one.
export function draw(view, page) {
  if (!view.redirect) return [];
  if (view.preview) return element("p.hint", {}, page.say("preview_redirect", { address: view.redirect }));
  setTimeout(() => location.assign(view.redirect), REDIRECT_AFTER_MS);
  return actions(element("a.button.primary", { href: view.redirect }, page.say("return_to_panel")));
}
