// Shows the page that the server names, and sends back its answer.

import { pause, recall, remember, request } from "./connection.js";
import { actions, button, element, picture, prose } from "./dom.js";
import { Draft } from "./draft.js";
import { GLANCE_MS, guardClicks, turned } from "./haste.js";
import * as board from "./tasks/board.js";
import * as browse from "./tasks/browse.js";
import * as choice from "./tasks/choice.js";
import * as end from "./tasks/end.js";
import * as questions from "./tasks/questions.js";
import * as ranking from "./tasks/ranking.js";
import * as single from "./tasks/single.js";
import { consent, features, instructions } from "./tasks/reading.js";

const SCRIPTS = { board, browse, choice, consent, end, features, instructions, questions, ranking, single };
const REFUSALS = { 409: "in_use", 410: "used_up" };

const main = document.querySelector("main");
const part = (id) => document.getElementById(id);
// A preview's parameters stand after the #, so that its secret is in no address that is sent.
const preview = location.hash.match(/^#(preview=.*?)(&end)?$/)?.[1];
const query = [preview, location.search.slice(1)].filter(Boolean).join("&");
const link = Object.fromEntries(new URLSearchParams(query));
const END = preview ? `#${preview}&end` : "#end";
let study, nonce, token, view, draft, place, leaving;

function say(key, values = {}) {
  return study.words[key].replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

function announce(id, message) {
  Object.assign(part(id), { textContent: message, hidden: !message });
}

const notify = (message) => announce("notice", message);

async function ask(path, body) {
  const reply = await request(path, body, token, (reason) => study && announce("waiting", say(reason)));
  announce("waiting", "");
  return reply;
}

async function speak(languages) {
  study = (await ask(`api/words?languages=${encodeURIComponent(languages.join())}`)).body;
  document.documentElement.lang = study.language;
  document.title = part("study").textContent = study.title;
  part("logo").replaceChildren(picture(study.logo) ?? "");
  part("preview").textContent = say("preview");
  Object.assign(part("privacy"), { href: study.privacy_url, textContent: say("privacy"), hidden: !study.privacy_url });
  for (const id of ["progress", "language"]) part(id).setAttribute("aria-label", say(id));
  part("language").replaceChildren(...Object.entries(study.languages).map(([code, name]) =>
    element("option", { value: code, lang: code, selected: code === study.language }, name)));
}

function present(title, text, content, wide = false) {
  const heading = element("h1", { tabindex: -1 }, title);
  main.className = wide ? "wide" : "";
  main.replaceChildren(...[heading, prose(text), content].flat().filter(Boolean));
  return heading;
}

function turnTo(heading) {
  main.inert = part("language").disabled = false;
  scrollTo(0, 0);
  heading.focus({ preventScroll: true });
}

async function show(next) {
  if (next.language !== study.language) await speak([next.language]);
  if (next.number !== view?.number || draft?.token !== token) {
    draft?.discard();
    draft = new Draft(next, token, start);
    place = {};
  }
  view = next;
  if (view.status !== "active") finish();
  part("preview").hidden = !view.preview;
  part("language").hidden = view.status !== "active" || Object.keys(study.languages).length < 2;
  part("progress").value = view.progress ?? 1;
  turnTo(draw());
}

// `place` is where the person is within the page, and outlasts a redrawing.
function draw() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const save = (answer) => signal.aborted || draft.save(answer);
  const page = { say, notify, signal, place, save, submit, draft: draft.latest.answer };
  const script = SCRIPTS[view.script];
  const [title, text] = script.defaults?.(view, say) ?? ["", ""];
  Object.assign(main.dataset, { script: view.script, page: view.number ?? "" });
  return present(view.title || title || study.title, view.text || text, script.draw(view, page), script.wide);
}

// The next person at this browser starts afresh, while a reload still shows this person's last page.
function finish() {
  if (recall("visit") === nonce) remember("visit", null);
  remember(`draft ${token}`, null);
  history.replaceState({ nonce, ended: true }, "", END);
}

// Sends a request that the server answers with the page to show. The old page fades, so that the change is noticed.
async function exchange(path, body) {
  if (main.inert) return;
  main.inert = part("language").disabled = true;
  const [reply] = await Promise.all([ask(path, body), pause(GLANCE_MS)]);
  if (reply.status === 401) return start();
  if (!reply.body) {
    main.inert = part("language").disabled = false;
    return notify(say("not_accepted"));
  }
  await show(reply.body);
  if (reply.body.saved === false) notify(say("answered_elsewhere"));
}

function submit(answer) {
  turned();
  return exchange("api/answer", { page: view.number, answer });
}

async function start() {
  const reply = await ask("api/start", { nonce, query, language: study.language });
  if (reply.body) {
    token = reply.body.token;
    return show(reply.body);
  }
  const reason = REFUSALS[reply.status] ?? "bad_link";
  leaving?.abort();
  draft?.discard();
  part("language").hidden = true;
  Object.assign(main.dataset, { script: reason, page: "" });
  turnTo(present(say(`${reason}_title`), say(reason)));
}

// A random name that only this browser knows. With a panel id it shows that the visit is this browser's. Without one
// it stands for the person, and is kept until they finish.
async function nameVisit() {
  if (history.state?.nonce && (!history.state.ended || location.hash === END)) return history.state.nonce;
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  if ("preview" in link) return fresh;
  const key = link[study.panel_parameter]?.trim() ? "browser" : "visit";
  const known = recall(key);
  if (known && (key === "browser" || (await isSamePerson()))) return known;
  remember(key, fresh);
  return fresh;
}

function isSamePerson() {
  return new Promise((resolve) =>
    turnTo(present(say("resume_title"), say("resume_text"), actions(
      button("secondary", say("start_anew"), () => resolve(false)),
      button("primary", say("resume"), () => resolve(true))))));
}

// Every tab shows the latest work, so none can save over another's.
const catchUp = () => draft?.catchUp() && draw();

guardClicks((wasStopped) => notify(wasStopped ? say("too_quick") : ""));
part("language").addEventListener("change", (event) => exchange("api/language", { language: event.target.value }));
addEventListener("storage", catchUp);
addEventListener("visibilitychange", () => (document.hidden ? draft?.send({ keepalive: true }) : catchUp()));
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", () => location.reload());

await speak([link.lang ?? "", ...navigator.languages]);
nonce = await nameVisit();
history.replaceState({ nonce }, "", location.pathname + location.search + (preview ? `#${preview}` : ""));
await start();
