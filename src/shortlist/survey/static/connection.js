// Talking to the server. Every request is safe to repeat, so one that fails is sent again until it gets through.

const TIMEOUT_MS = 20000;
const DRAFT_EVERY_MS = 2000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function attempt(path, body, token, options = {}) {
  const headers = { "content-type": "application/json", "survey-token": token ?? "" };
  return fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body), ...options } : options);
}

// Gives { status, body }. `onTrouble` is told each time that the request has to wait.
export async function request(path, body, token, onTrouble) {
  for (let wait = 400; ; wait = Math.min(2 * wait, 5000)) {
    try {
      const reply = await attempt(path, body, token, { signal: AbortSignal.timeout?.(TIMEOUT_MS) });
      if (reply.ok) return { status: reply.status, body: await reply.json() };
      if (reply.status < 500 && ![408, 429].includes(reply.status)) return { status: reply.status };
    } catch {
      // The connection dropped, or something other than the survey replied.
    }
    onTrouble();
    await pause(wait * (0.5 + Math.random()));
  }
}

// The browser's storage, which private windows may refuse.
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`shortlist ${location.pathname} ${key}`);
    else localStorage.setItem(`shortlist ${location.pathname} ${key}`, JSON.stringify(value));
  } catch {
    // The server's copy remains.
  }
}

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`shortlist ${location.pathname} ${key}`));
  } catch {
    return null;
  }
}

// Work in progress on one page. The browser keeps it at once, and the server every two seconds.
export class Draft {
  constructor(view, token) {
    this.token = token;
    const local = recall(`draft ${token}`);
    const isNewer = local && local.page === view.number && local.revision > view.revision;
    this.latest = isNewer ? local : { page: view.number, revision: view.revision, answer: view.draft };
  }

  save(answer) {
    if (this.isOver) return;
    this.latest = { page: this.latest.page, revision: this.latest.revision + 1, answer };
    remember(`draft ${this.token}`, this.latest);
    this.timer ??= setTimeout(() => this.send(), DRAFT_EVERY_MS);
  }

  // A draft that does not arrive is covered by the next one, and by the answer itself.
  send(keepalive = false) {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = null;
    attempt("api/draft", this.latest, this.token, { keepalive }).catch(() => {});
  }

  discard() {
    clearTimeout(this.timer);
    this.timer = null;
    this.isOver = true;
    if (recall(`draft ${this.token}`)?.page <= this.latest.page) remember(`draft ${this.token}`, null);
  }
}
