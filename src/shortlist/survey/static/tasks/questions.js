import { actions, element } from "../dom.js";

// The server's bound for a number that has none.
const UNBOUNDED = 1e15;

export const defaults = (view, say) =>
  view.type === "distractor" ? [say("distractor_title"), say("distractor_text")] : [say("questions_title"), ""];

// People type 2.5 or 2,5. "1,000" may mean one or a thousand, so it is no number here.
function numberIn(text) {
  const isPlain = /^[-+]?(\d+([.,]\d*)?|[.,]\d+)$/.test(text) && !/^[-+]?[1-9]\d{0,2}[.,]\d{3}$/.test(text);
  return isPlain ? Number(text.replace(",", ".")) : NaN;
}

function closed(question, name, reply) {
  const type = question.type === "multiple" ? "checkbox" : "radio";
  const inputs = question.options.map((option) =>
    element("input", { type, name, value: option.name, checked: [reply].flat().includes(option.name) }));
  const labels = inputs.map((input, n) => element("label.option", {}, input, element("span", {}, question.options[n].text)));
  return {
    node: element(question.type === "scale" ? "div.options.scale" : "div.options", {}, labels),
    read() {
      const picked = inputs.filter((input) => input.checked).map((input) => input.value);
      return type === "checkbox" && picked.length ? picked : (picked[0] ?? null);
    },
  };
}

function open(question, name, reply, longest) {
  const isNumber = question.type === "number";
  const attributes = { "aria-labelledby": name, autocomplete: "off" };
  const node = isNumber
    ? element("input", { ...attributes, type: "text", maxlength: 15, inputmode: question.min < 0 && question.min > -UNBOUNDED ? "text" : "decimal" })
    : element("textarea", { ...attributes, rows: 4, maxlength: longest });
  node.value = reply ?? "";
  const text = () => node.value.toWellFormed?.() ?? node.value;
  return { node, read: () => (!text().trim() ? null : isNumber ? numberIn(text().trim()) : text()) };
}

function faultIn(question, reply, say) {
  if (reply === null) return question.required ? say("required") : "";
  if (Number.isNaN(reply)) return say("not_a_number");
  if (question.type !== "number") return "";
  if (reply < question.min) return say("too_low", question);
  return reply > question.max ? say("too_high", question) : "";
}

export function draw(view, page) {
  const fields = view.questions.map((question, n) => {
    const field = (question.options?.length ? closed : open)(question, `q${n}`, page.draft?.replies[question.id], view.longest_text);
    const fault = element("p.fault", { id: `q${n}-fault` });
    const hints = [question.type === "multiple" && page.say("pick_all"), !question.required && view.type === "questions" && page.say("optional")];
    const hint = hints.filter(Boolean).join(" ");
    const box = element("fieldset.card", { "aria-describedby": fault.id, oninput: () => (fault.textContent = "") },
      element("legend", { id: `q${n}` }, question.text),
      hint && element("p.hint", {}, hint),
      field.node, fault);
    return { question, box, fault, read: field.read };
  });
  const answer = () => ({ replies: Object.fromEntries(fields.map((field) => [field.question.id, field.read()])) });

  function onsubmit(event) {
    event.preventDefault();
    for (const field of fields) field.fault.textContent = faultIn(field.question, field.read(), page.say);
    const faulty = fields.find((field) => field.fault.textContent);
    if (!faulty) return page.submit(answer());
    faulty.box.querySelector("input, textarea").focus();
    faulty.box.scrollIntoView({ block: "center" });
  }

  // Enter moves on to the next question. Only in the last does it end the page.
  fields.slice(1).forEach((next, n) => fields[n].box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
    event.preventDefault();
    (next.box.querySelector(":checked") ?? next.box.querySelector("input, textarea")).focus();
  }));

  return element("form", { onsubmit, oninput: () => page.save(answer()) },
    fields.map((field) => field.box),
    actions(element("button.button.primary", { type: "submit" }, page.say("continue"))));
}
