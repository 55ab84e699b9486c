import {byId, element, randomId, request, submitOnEnter} from "./dom.js";
import {sessionCards} from "./memory-panel.js";

const [log, box, problem, panel, signIn, sessionDialog] =
  ["log", "message", "problem", "memory", "sign-in", "session"].map(byId);
const [signInForm, sessionForm] = [signIn, sessionDialog].map(dialog => dialog.querySelector("form"));
const about = await (await request("GET", "api/about")).json();
let account, memory, lastReply, unanswered, isBusy = false;

const api = (method, path, body) =>
  request(method, `api/${path}?${new URLSearchParams({user: account.user})}`, {body, token: account.token});

async function load(method, path, body) {
  memory = await (await api(method, path, body)).json();
  draw();
}

async function showingProblems(place, work) {
  place.textContent = "";
  try {
    await work();
  } catch (error) {
    place.textContent = error.message;
  }
}

function change(method, path, body) {
  lastReply = null;
  return load(method, path, body).then(() => byId("toggle-memory").focus(), error => alert(error.message));
}

function heading(session, index) {
  const gap = session.gap && (/(after|later)$/i.test(session.gap) ? session.gap : `${session.gap} later`);
  return element("div", {className: "divider"}, [`Session ${index + 1}`, gap, session.relationship].filter(Boolean).join(" · "));
}

const bubble = (from, text, id = "") =>
  element("p", {className: `bubble ${from}`, id, dir: "auto", title: from === "bot" ? "Bot" : "You"}, text);

// Marks what the last reply retrieved, and links to it.
function sources() {
  const links = (lastReply?.drew_on ?? []).flatMap(({session, turn, probability}, rank) => {
    const index = memory.sessions.findIndex(one => one.id === session);
    const turns = memory.sessions[index]?.turns.filter(one => !turn || one.id === turn) ?? [];
    const nodes = turns.map(one => byId(`turn-${one.id}`));
    const mark = () => {
      log.querySelectorAll(".drawn-on").forEach(node => node.classList.remove("drawn-on"));
      nodes.forEach(node => node.classList.add("drawn-on"));
    };
    if (!rank) mark();
    const place = turn ? `, turn ${memory.sessions[index]?.turns.indexOf(turns[0]) + 1}` : "";
    const onclick = () => { mark(); nodes[0].scrollIntoView({block: "center"}); };
    const label = `session ${index + 1}${place} (${Math.round(100 * probability)}%)`;
    return nodes.length ? [element("button", {className: "link", onclick}, label)] : [];
  });
  return links.length ? [element("div", {className: "soft"}, "Drew on ", ...links)] : [];
}

function draw() {
  byId("who").textContent = account.user;
  log.replaceChildren(...memory.sessions.flatMap((session, index) => [
    heading(session, index), ...session.turns.map(turn => bubble(turn.from, turn.text, `turn-${turn.id}`))]));
  log.append(...sources());
  if (!memory.sessions.some(session => session.turns.length)) {
    log.append(element("p", {className: "soft"}, "Tell the bot something about yourself, then start a new session and skip ahead."));
  }
  log.scrollTop = log.scrollHeight;
  byId("remembered").replaceChildren(...sessionCards(memory.sessions, change));
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const whole = (rest + part.value).split("\n\n");
    rest = whole.pop();
    yield* whole.map(event => JSON.parse(event.slice("data: ".length)));
  }
}

async function send(text) {
  // Sending the same text after a failure is a retry, which the server stores once.
  unanswered = unanswered?.text === text ? unanswered : {text, request_id: randomId()};
  const [asked, growing] = [bubble("user", text), bubble("bot", "")];
  log.append(asked, growing);
  log.scrollTop = log.scrollHeight;
  box.value = "";
  lastReply = null;
  try {
    for await (const event of events(await api("POST", "messages", {...unanswered, stream: true}))) {
      if (event.error) throw new Error(event.error.message);
      if (event.delta) growing.append(event.delta); else lastReply = event;
      log.scrollTop = log.scrollHeight;
    }
    if (!lastReply) throw new Error("The reply was cut short. Send your message again.");
  } catch (error) {
    [asked, growing].forEach(node => node.remove());
    box.value ||= text;
    throw error;
  }
  unanswered = null;
  byId("spoken").textContent = `Bot: ${lastReply.text}`;
  await load("GET", "memory");
}

submitOnEnter(box);
byId("composer").onsubmit = async event => {
  event.preventDefault();
  if (isBusy || !box.value.trim()) return;
  byId("open-session").disabled = log.ariaBusy = isBusy = true;
  await showingProblems(problem, () => send(box.value.trim()));
  byId("open-session").disabled = log.ariaBusy = isBusy = false;
};

byId("toggle-memory").onclick = ({target}) => {
  panel.hidden = !panel.hidden;
  target.ariaExpanded = !panel.hidden;
};
byId("forget-all").onclick = () => confirm("Forget every session for good?") && change("DELETE", "memory");
byId("download").onclick = () => showingProblems(problem, async () => {
  const href = URL.createObjectURL(await (await api("GET", "export")).blob());
  element("a", {href, download: "memory.jsonl"}).click();
});

function offerRoles() {
  const name = sessionForm.relationship.value, isCurrent = name === memory.relationship;
  const roles = isCurrent ? memory.roles : about.relationships[name] ?? [];
  sessionForm.elements.role.replaceChildren(...roles.map(role => new Option(role, role, false, isCurrent && role === memory.role)));
  byId("role-field").hidden = !roles.length;
}

byId("open-session").onclick = () => {
  const names = new Set([memory.relationship ?? "", ...Object.keys(about.relationships)]);
  sessionForm.reset();
  sessionForm.relationship.replaceChildren(...[...names].map(name => new Option(name || "None given", name)));
  byId("gap-field").hidden = !memory.sessions.some(session => session.turns.length);
  offerRoles();
  sessionDialog.showModal();
};
sessionForm.relationship.onchange = offerRoles;
byId("cancel-session").onclick = () => sessionDialog.close();
sessionForm.onsubmit = event => {
  event.preventDefault();
  showingProblems(sessionForm.querySelector(".problem"), async () => {
    lastReply = null;
    await load("POST", "sessions", Object.fromEntries(new FormData(sessionForm)));
    sessionDialog.close();
    box.focus();
  });
};

async function enter(candidate) {
  const before = account;
  [account, lastReply, unanswered] = [candidate, null, null];
  await showingProblems(signInForm.querySelector(".problem"), async () => {
    await load("GET", "memory").catch(error => {
      account = before;
      if (!signIn.open) signIn.showModal();
      throw error;
    });
    localStorage.setItem("account", JSON.stringify(account));
    signIn.close();
    box.focus();
  });
}

function enterByLink() {
  const link = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  history.replaceState(null, "", location.pathname);
  const known = link.user ? link : JSON.parse(localStorage.getItem("account"));
  return known ? enter(known) : signIn.showModal();
}

byId("key-field").hidden = !about.needs_key;
byId("who").onclick = () => signIn.showModal();
signIn.onclose = () => memory || signIn.showModal();
signInForm.onsubmit = event => {
  event.preventDefault();
  enter({user: signInForm.user.value.trim(), token: signInForm.token.value.trim()});
};
window.onhashchange = enterByLink;
enterByLink();
