// One user's memory as the server last gave it, and everything that they have begun and it has not confirmed.
import {kept} from "./kept.js";
import {events, request, requestJson} from "./server.js";

const SECONDS_TO_UNDO = 5;
// Sending these again cannot help.
const UNFIT_TEXT = [400, 413];

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
export const turnPath = turn => `turns/${turn.id}`;
export const sessionPath = session => `sessions/${session.id}`;

export class ChatState {
  memory = null;
  lastReply = null;
  // The id of the reply whose source the user asked to see. Otherwise the last reply's is marked.
  traced = null;
  searching = {query: "", found: null};
  // The reply so far to each message that is on its way.
  arriving = new Map();
  // By the place on the page where each is shown: a message's id, an entry's path, "composer", "panel", "search" or "session".
  problems = new Map();
  #queue = Promise.resolve();
  #timers = new Map();

  constructor(account, onChange) {
    this.account = account;
    this.onChange = onChange;
    // A message stays in the outbox, under the id that makes a retry count once, until its reply is stored.
    this.outbox = kept(account.user, "outbox");
    // By "composer", or by the path of the turn or summary that is being corrected.
    this.drafts = kept(account.user, "drafts");
    this.forgetting = kept(account.user, "forgetting");
  }

  get turns() {
    return this.memory?.sessions.flatMap(session => session.turns) ?? [];
  }

  get unanswered() {
    return [...this.outbox.values()].sort((one, other) => one.time - other.time);
  }

  async open() {
    await this.#load("GET", "memory");
    // Left by a page that closed. The time tells a turn from one with the same id in another database.
    for (const [path, time] of this.forgetting) {
      if (this.turns.some(turn => turnPath(turn) === path && turn.time === time)) this.#forgetNow(path);
      else this.forgetting.delete(path);
    }
  }

  // Keeps what was typed for when this user comes back.
  leave() {
    for (const [path, timer] of this.#timers) {
      clearTimeout(timer);
      this.#offerSummaryAgain(this.#sessionOf(path));
      // If this does not arrive, `open` sends it again.
      this.#call(request, "DELETE", path).catch(() => {});
    }
    this.#timers.clear();
  }

  get hasUnsaved() {
    return this.outbox.size + this.drafts.size > 0;
  }

  dropUnsaved() {
    this.outbox.clear();
    this.drafts.clear();
  }

  type(text) {
    if (text) this.drafts.set("composer", text); else this.drafts.delete("composer");
  }

  send(text) {
    const failed = this.unanswered.find(one => one.text === text && !this.arriving.has(one.id));
    const message = failed ?? {id: randomId(), text, time: Date.now()};
    this.outbox.set(message.id, message);
    this.type("");
    this.problems.delete("composer");
    this.deliver(message);
  }

  deliver(message) {
    if (this.arriving.has(message.id)) return;
    this.#endUndoing();
    this.arriving.set(message.id, "");
    this.#inTurn(message.id, async () => {
      try {
        await this.#tellTimeZone();
        this.lastReply = await this.#replyTo(message);
        this.traced = null;
        if (this.lastReply.warnings.length) this.problems.set("composer", this.lastReply.warnings.join(" "));
        await this.#load("GET", "memory");
        this.outbox.delete(message.id);
      } catch (error) {
        if (!UNFIT_TEXT.includes(error.status)) throw error;
        // The model may be what refused, after the message was stored.
        await this.#load("GET", "memory");
        if (this.storedAs(message)) throw error;
        this.type([message.text, this.drafts.get("composer")].filter(Boolean).join("\n"));
        this.outbox.delete(message.id);
        this.problems.set("composer", error.message);
      } finally {
        this.arriving.delete(message.id);
      }
    });
  }

  // It may have arrived although no answer came back.
  discard(message) {
    this.#inTurn(message.id, async () => {
      await this.#load("GET", "memory");
      const turn = this.storedAs(message);
      if (turn) await this.#changeTurn("DELETE", turnPath(turn));
      this.outbox.delete(message.id);
    });
  }

  storedAs(message) {
    return this.turns.find(turn => turn.request_id === message.id);
  }

  beginCorrection(path, text) {
    this.drafts.set(path, text);
    this.onChange();
  }

  cancelCorrection(path) {
    this.drafts.delete(path);
    this.problems.delete(path);
    this.onChange();
  }

  saveCorrection(path, before) {
    const text = this.drafts.get(path);
    if (text.trim() === before) return this.cancelCorrection(path);
    return this.#inTurn(path, async () => {
      if (path.startsWith("turns")) await this.#changeTurn("PATCH", path, {text});
      else await this.#change("PATCH", path, {summary: text.trim()});
      if (this.drafts.get(path) === text) this.drafts.delete(path);
    });
  }

  canUndo(path) {
    return this.#timers.has(path);
  }

  forgetTurn(turn) {
    const path = turnPath(turn);
    for (const place of [path, "composer"]) this.problems.delete(place);
    this.forgetting.set(path, turn.time);
    this.#timers.set(path, setTimeout(() => this.#forgetNow(path), 1000 * SECONDS_TO_UNDO));
    this.onChange();
  }

  undoForgetting(path) {
    this.#stopTimer(path);
    this.forgetting.delete(path);
    this.onChange();
  }

  forgetSession(session) {
    this.#inTurn(`${sessionPath(session)}/card`, async () => {
      await this.#change("DELETE", sessionPath(session));
      for (const path of [sessionPath(session), ...session.turns.map(turnPath)]) this.drafts.delete(path);
    });
  }

  forgetEverything() {
    this.#inTurn("panel", async () => {
      await this.#change("DELETE", "memory");
      this.dropUnsaved();
    });
  }

  startSession(choices) {
    this.#endUndoing();
    return this.#inTurn("session", () => this.#change("POST", "sessions", choices));
  }

  typeQuery(query) {
    this.searching = {query, found: query ? this.searching.found : null};
    this.onChange();
  }

  search() {
    const q = this.searching.query.trim();
    if (q) this.#inTurn("search", async () => {
      await this.#tellTimeZone();
      this.searching.found = (await this.#call(requestJson, "GET", "search", undefined, {q})).turns;
    });
  }

  export(save) {
    this.#endUndoing();
    this.#inTurn("panel", async () => save(await (await this.#call(request, "GET", "export")).blob()));
  }

  // One request at a time, so that an older memory is never drawn over a newer. Resolves to whether it worked.
  #inTurn(place, work) {
    const failed = error => { this.problems.set(place, error.message); return false; };
    this.problems.delete(place);
    this.#queue = this.#queue.then(work).then(() => true, failed).finally(this.onChange);
    this.onChange();
    return this.#queue;
  }

  #call(how, method, path, body, query = {}) {
    const url = `api/${path}?${new URLSearchParams({user: this.account.user, ...query})}`;
    return how(method, url, {body, token: this.account.token, keepalive: method === "DELETE"});
  }

  async #load(method, path, body) {
    const memory = await this.#call(requestJson, method, path, body);
    const wereStored = this.unanswered.filter(message => this.storedAs(message));
    this.memory = memory;
    // A stored message waits for its reply only while it is the last thing said.
    const last = memory.sessions.at(-1)?.turns.at(-1);
    for (const message of this.unanswered) {
      const turn = this.storedAs(message);
      if (turn ? turn !== last : wereStored.includes(message)) this.outbox.delete(message.id);
    }
  }

  // Not when the page opens, since looking stores nothing. A zone that the server does not know stops no chat.
  async #tellTimeZone() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if (!zone || zone === this.memory.time_zone) return;
    await this.#call(request, "PATCH", "memory", {time_zone: zone}).then(() => { this.memory.time_zone = zone; }, () => {});
  }

  #change(method, path, body) {
    this.lastReply = null;
    return this.#load(method, path, body);
  }

  async #changeTurn(method, path, body) {
    const session = this.#sessionOf(path);
    await this.#change(method, path, body);
    this.#offerSummaryAgain(session);
  }

  #sessionOf(path) {
    return this.memory.sessions.find(session => session.turns.some(turn => turnPath(turn) === path));
  }

  // The server removes the summary of a changed session. One that the user wrote becomes a draft.
  #offerSummaryAgain(session) {
    const isOwn = session?.summary && !session.summary_by_model;
    if (isOwn && !this.drafts.has(sessionPath(session))) this.drafts.set(sessionPath(session), session.summary);
  }

  async #replyTo({id, text}) {
    const response = await this.#call(request, "POST", "messages", {text, request_id: id, stream: true});
    for await (const event of events(response)) {
      if (event.error) throw new Error(event.error.message);
      if (!event.delta) return event;
      this.arriving.set(id, this.arriving.get(id) + event.delta);
      this.onChange();
    }
    throw new Error("The reply was cut short.");
  }

  #stopTimer(path) {
    clearTimeout(this.#timers.get(path));
    this.#timers.delete(path);
  }

  // Before the bot or an export could use a turn that the user has struck out.
  #endUndoing() {
    for (const path of this.#timers.keys()) this.#forgetNow(path);
  }

  #forgetNow(path) {
    this.#stopTimer(path);
    this.#inTurn(path, async () => {
      try {
        await this.#changeTurn("DELETE", path);
      } catch (error) {
        if (error.status === 404) return await this.#load("GET", "memory");
        // By now the panel may be closed.
        this.problems.set("composer", `A turn was not forgotten. ${error.message}`);
        throw new Error(`Not forgotten. ${error.message}`);
      } finally {
        this.forgetting.delete(path);
      }
    });
  }
}
