// Shows the page that the server names, and sends back its answer.

import { Draft, pause, recall, remember, request } from "./connection.js";
import { actions, button, element, prose } from "./dom.js";
import * as board from "./tasks/board.js";
import * as browse from "./tasks/browse.js";
import * as choice from "./tasks/choice.js";
import * as end from "./tasks/end.js";
import * as questions from "./tasks/questions.js";
import * as ranking from "./tasks/ranking.js";
import * as single from "./tasks/single.js";
import { consent, features, instructions } from "./tasks/reading.js";

const SCRIPTS = { board, browse, choice, consent, end, features, instructions, questions, ranking, single };
// A page that changed at once would take the second half of a double tap as its own answer.
const SHORTEST_TURN_MS = 250;
const DOUBLE_CLICK_MS = 500;

const main = document.querySelector("main");
const link = Object.fromEntries(new URLSearchParams(location.search));
let study, nonce, token, draft, leaving, lastClick;

function say(key, values = {}) {
  return study.words[key].replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

function notify(message) {
  Object.assign(document.getElementById("notice"), { textContent: message, hidden: !message });
}

async function ask(path, body) {
  const reply = await request(path, body, token, () => study && notify(say("retrying")));
  notify("");
  return reply;
}

async function speak(languages) {
  study = (await ask(`api/words?languages=${encodeURIComponent(languages.join())}`)).body;
  document.documentElement.lang = study.language;
  document.title = document.getElementById("study").textContent = study.title;
  document.getElementById("preview").textContent = say("preview");
  document.getElementById("progress").setAttribute("aria-label", say("progress"));
}

function present(title, text, content, wide = false) {
  const heading = element("h1", { tabindex: -1 }, title);
  main.className = wide ? "wide" : "";
  main.replaceChildren(...[heading, prose(text), content].flat().filter(Boolean));
  main.inert = false;
  scrollTo(0, 0);
  heading.focus({ preventScroll: true });
}

function show(view) {
  leaving?.abort();
  leaving = new AbortController();
  const script = SCRIPTS[view.script];
  draft = new Draft(view, token);
  const own = draft;
  const page = {
    say,
    notify,
    draft: draft.latest.answer,
    signal: leaving.signal,
    save: (answer) => own.save(answer),
    submit: (answer) => submit(view, answer),
  };
  if (view.status !== "active") finish();
  document.getElementById("preview").hidden = !view.preview;
  document.getElementById("progress").value = view.progress ?? 1;
  const [title, text] = script.defaults?.(view, say) ?? ["", ""];
  present(view.title || title || study.title, view.text || text, script.draw(view, page), script.wide);
  Object.assign(main.dataset, { script: view.script, page: view.number ?? "" });
}

// The next person at this browser starts afresh, while a reload still shows this person's last page.
function finish() {
  if (recall("visit") === nonce) remember("visit", null);
  remember(`draft ${token}`, null);
  history.replaceState({ nonce, ended: true }, "", "#end");
}

async function submit(view, answer) {
  if (main.inert) return;
  main.inert = true;
  const [reply] = await Promise.all([ask("api/answer", { page: view.number, answer }), pause(SHORTEST_TURN_MS)]);
  if (reply.status === 401) return start();
  if (!reply.body) {
    main.inert = false;
    return notify(say("not_accepted"));
  }
  draft.discard();
  show(reply.body);
  if (!reply.body.saved) notify(say("answered_elsewhere"));
}

async function start() {
  const reply = await ask("api/start", { nonce, link, language: study.language });
  if (!reply.body) return present(say("bad_link_title"), say("bad_link"));
  token = reply.body.token;
  if (reply.body.language !== study.language) await speak([reply.body.language]);
  show(reply.body);
}

// Someone without a panel id is known by a random name that this browser keeps until they finish.
async function nameVisit() {
  if (history.state?.nonce && (!history.state.ended || location.hash === "#end")) return history.state.nonce;
  const isAnonymous = !link[study.panel_parameter] && !("preview" in link);
  const unfinished = isAnonymous && recall("visit");
  if (unfinished && (await isSamePerson())) return unfinished;
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  if (isAnonymous) remember("visit", fresh);
  return fresh;
}

function isSamePerson() {
  return new Promise((resolve) =>
    present(say("resume_title"), say("resume_text"), actions(
      button("secondary", say("start_anew"), () => resolve(false)),
      button("primary", say("resume"), () => resolve(true)))));
}

// The second click of a double click, or a key that is held down, would answer something not yet seen.
addEventListener("click", (event) => {
  const control = event.target.closest("button");
  if (!control) return;
  const isAgain = lastClick && (control === lastClick.control || !lastClick.control.isConnected);
  if (isAgain && event.detail > 1 && event.timeStamp - lastClick.time < DOUBLE_CLICK_MS) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastClick = { control, time: event.timeStamp };
  }
}, true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
addEventListener("visibilitychange", () => document.hidden && draft?.send(true));
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("hashchange", () => location.reload());

await speak([link.lang ?? "", ...navigator.languages]);
nonce = await nameVisit();
history.replaceState({ nonce }, "", location.pathname + location.search);
await start();
