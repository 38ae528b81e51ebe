// Work in progress on one page. The browser keeps it at once, for all its tabs, and the server every two seconds.

import { recall, remember, request } from "./connection.js";

const SEND_EVERY_MS = 2000;

export class Draft {
  // `onEnded` is called if the server says that this person cannot go on.
  constructor(view, token, onEnded) {
    Object.assign(this, { token, onEnded, sent: view.revision, key: `draft ${token}` });
    this.latest = { page: view.number, revision: view.revision, answer: view.draft };
    if (this.catchUp()) this.sendSoon();
  }

  // Takes over what another tab or an earlier sitting has added, and says whether there was any.
  catchUp() {
    const local = recall(this.key);
    const isNewer = !this.isOver && local && local.page === this.latest.page && local.revision > this.latest.revision;
    if (isNewer) this.latest = local;
    return isNewer;
  }

  save(answer) {
    if (this.isOver) return;
    this.latest = { page: this.latest.page, revision: this.latest.revision + 1, answer };
    this.keepLocally(this.latest);
    this.sendSoon();
  }

  sendSoon() {
    this.timer ??= setTimeout(async () => {
      await this.send();
      this.timer = null;
      if (this.isUnsent) this.sendSoon();
    }, SEND_EVERY_MS);
  }

  get isUnsent() {
    return !this.isOver && this.latest.revision > this.sent;
  }

  // It keeps trying, so work done offline arrives once the connection is back.
  async send(options) {
    if (!this.isUnsent) return;
    const draft = this.latest;
    const reply = await request("api/draft", draft, this.token, () => {}, options);
    this.sent = Math.max(this.sent, draft.revision);
    if (!this.isOver && (reply.status === 401 || (reply.body && reply.body.status !== "active"))) this.onEnded();
  }

  discard() {
    this.isOver = true;
    this.keepLocally(null);
  }

  // Another tab may have gone on to a later page, whose work must stay.
  keepLocally(draft) {
    if (!(recall(this.key)?.page > this.latest.page)) remember(this.key, draft);
  }
}
