// The conversation: what is stored, then the messages that still wait for a reply.
import {turnPath} from "./chat-state.js";
import {Fragment, byId, h, linkButton, problemLine} from "./dom.js";

const bubble = (from, text, {look = "", ...properties} = {}) =>
  h("p", {class: `bubble ${from} ${look}`, dir: "auto", title: from === "bot" ? "Bot" : "You", ...properties}, text);

function heading(session, index) {
  const gap = session.gap && (/(after|later)$/i.test(session.gap) ? session.gap : `${session.gap} later`);
  return h("div", {class: "divider"}, [`Session ${index + 1}`, gap, session.relationship].filter(Boolean).join(" · "));
}

function sourceLink(chat, reply) {
  const [source] = reply.drew_on, {sessions} = chat.memory;
  const index = sessions.findIndex(session => session.id === source.session);
  const place = sessions[index].turns.findIndex(turn => turn.id === source.turn);
  const trace = () => {
    chat.traced = reply.id;
    chat.onChange();
    byId(`turn-${source.turn}`).scrollIntoView({block: "center"});
  };
  return h("div", {class: "soft source", key: `source-${reply.id}`},
    "Drew on ", linkButton(`session ${index + 1}, turn ${place + 1}`, trace));
}

function waiting(chat, message) {
  const reply = chat.arriving.get(message.id), isStored = chat.storedAs(message);
  const discard = () => confirm("Discard this message?") && chat.discard(message);
  const stalled = h("div", {class: "row stalled"},
    problemLine(chat.problems.get(message.id)) ?? h("span", {class: "soft"}, isStored ? "No reply yet." : "Not sent."),
    linkButton("Retry", () => chat.deliver(message)),
    linkButton("Discard", discard));
  return h(Fragment, {key: message.id},
    !isStored && bubble("user", message.text, {look: "waiting"}),
    reply === undefined ? stalled : bubble("bot", reply));
}

export function chatLog(chat) {
  const traced = chat.turns.find(turn => turn.id === chat.traced) ?? chat.turns.findLast(turn => turn.from === "bot");
  const marked = traced?.drew_on[0]?.turn;
  const stored = turn => {
    const look = chat.forgetting.has(turnPath(turn)) ? "struck" : turn.id === marked ? "drawn-on" : "";
    const said = bubble(turn.from, turn.text, {key: turn.id, id: `turn-${turn.id}`, look});
    return turn.drew_on.length ? [said, sourceLink(chat, turn)] : [said];
  };
  const isEmpty = !chat.turns.length && !chat.outbox.size;
  return [
    chat.memory.sessions.map((session, index) =>
      h(Fragment, {key: session.id}, heading(session, index), session.turns.flatMap(stored))),
    chat.unanswered.map(message => waiting(chat, message)),
    isEmpty && h("p", {class: "soft"}, "Tell the bot something about yourself, then start a new session and skip ahead."),
  ];
}
