import { actions, button, element, picture } from "../dom.js";

const onward = (page) => actions(button("primary", page.say("continue"), () => page.submit({})));

export const instructions = { draw: (view, page) => onward(page) };

export const consent = {
  defaults: (view, say) => [say("consent_title"), ""],
  draw: (view, page) =>
    actions(
      button("secondary", page.say("decline"), () => page.submit({ agreed: false })),
      button("primary", page.say("agree"), () => page.submit({ agreed: true }))),
};

function explain(feature) {
  const levels = feature.levels.map((level) => element("li", {}, picture(level.picture), level.text));
  return element("section.card", {},
    element("h2", {}, picture(feature.picture), feature.label),
    feature.help && element("p.hint", {}, feature.help),
    levels.length > 0 && element("ul", {}, levels));
}

export const features = {
  wide: true,
  defaults: (view, say) => [say("features_title"), ""],
  draw: (view, page) => [element("div.features", {}, view.features.map(explain)), onward(page)],
};
