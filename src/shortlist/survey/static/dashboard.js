// The dashboard's secret stands after the # of its link and travels in a header, so it is in no address that is sent.

import { element } from "./dom.js";

const notice = document.getElementById("notice");
const figures = document.getElementById("figures");

async function fetched(path) {
  const reply = await fetch(path, { headers: { "survey-token": location.hash.slice(1) } }).catch(() => null);
  notice.hidden = Boolean(reply?.ok);
  if (reply?.ok) return reply;
  notice.textContent = (await reply?.json().catch(() => null))?.detail ?? "The server cannot be reached.";
}

async function refresh() {
  const reply = await fetched("figures");
  if (reply) figures.innerHTML = await reply.text(); // The server has escaped every text in it.
}

async function download(link) {
  const reply = await fetched(link.href);
  if (!reply) return;
  const href = URL.createObjectURL(await reply.blob());
  element("a", { href, download: link.download }).click();
}

figures.addEventListener("click", (event) => {
  const link = event.target.closest("#refresh, a[download]");
  if (!link) return;
  event.preventDefault();
  if (link.download) download(link);
  else refresh();
});
addEventListener("hashchange", refresh);
await refresh();
