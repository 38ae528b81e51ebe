// Talking to the server. Every request is safe to repeat, so one that fails is sent again until it gets through.

const TIMEOUT_MS = 20000;
// A wait that people begin to wonder about.
const SLOW_MS = 2000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function attempt(path, body, token, options) {
  const headers = { "content-type": "application/json", "survey-token": token ?? "" };
  return fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body), ...options } : options);
}

// Gives { status, body }. `onWait` is told why the request has to wait: "slow" or "retrying".
// `options` apply to the first attempt only.
export async function request(path, body, token, onWait, options = {}) {
  const slow = setTimeout(onWait, SLOW_MS, "slow");
  for (let wait = 400; ; wait = Math.min(2 * wait, 5000)) {
    try {
      const reply = await attempt(path, body, token, { signal: AbortSignal.timeout?.(TIMEOUT_MS), ...options });
      if (isFinal(reply)) return { status: reply.status, body: reply.ok ? await reply.json() : null };
    } catch {
      // The connection dropped, or something other than the survey replied.
    } finally {
      clearTimeout(slow);
    }
    onWait("retrying");
    options = {};
    await Promise.race([pause(wait * (0.5 + Math.random())), new Promise((resolve) => addEventListener("online", resolve, { once: true }))]);
  }
}

const isFinal = (reply) => reply.status < 500 && ![408, 429].includes(reply.status);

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
