// The report's browser of replies. Its place and filters live in the address, so a reload or a link keeps them.
const {conversations, summaries} = JSON.parse(document.getElementById("browsed").textContent);
const box = Object.fromEntries(
  ["search", "session", "openings", "differ", "conversation", "target", "previous", "next", "count", "past", "replies"]
    .map(id => [id, document.getElementById(id)]));
const everyTarget = conversations.flatMap((conversation, number) => conversation.targets.map(
  target => ({...target, conversation, key: `${number + 1}.${target.session}.${target.turn}`})));
let matching = [];
let current;

function matches(target) {
  const wanted = box.search.value.trim().toLowerCase();
  const replies = target.replies.map(reply => reply.text);
  return (!box.session.value || target.session === Number(box.session.value))
    && (!box.openings.checked || target.opening)
    && (!box.differ.checked || new Set(replies).size > 1)
    && [target.text, ...replies].some(text => text.toLowerCase().includes(wanted));
}

function pastOf(target) {
  return target.conversation.sessions.slice(0, target.session).flatMap((session, index) => {
    const isCurrent = index + 1 === target.session;
    const title = `Session ${index + 1}${session.gap ? `, gap: ${session.gap}` : ""}${isCurrent ? " (current)" : ""}`;
    const turns = isCurrent ? session.turns.slice(0, target.turn - 1) : session.turns;
    const lines = turns.map(([who, text]) => element("li", "", element("p", "", element("b", "", `${who}: `), text)));
    return [element("h4", "", title), element("ol", "", ...lines)];
  });
}

function card({model, text, retrieved = [], summaries: read = []}) {
  const node = element("div", "reply", element("b", "", model), element("p", "", text));
  const places = retrieved.map(([session, turn, probability]) =>
    `session ${session}${turn ? ` turn ${turn}` : ""} (${Math.round(100 * probability)}%)`);
  if (places.length) node.append(element("p", "soft", `Retrieved: ${places.join(", ")}`));
  for (const session of new Set(read.map(([number]) => number))) {
    const parts = read.filter(([number]) => number === session).map(([, place]) => summaries[place]);
    node.append(element("p", "soft", `Summary read of session ${session}: ${parts.join(" ")}`));
  }
  return node;
}

function fill(select, targets, label, chosen) {
  select.replaceChildren(...targets.map(one => new Option(label(one), one.key, false, chosen(one))));
}

function show(target) {
  current = target;
  const firsts = matching.filter((one, index) => one.conversation !== matching[index - 1]?.conversation);
  const isNear = one => one.conversation === target.conversation;
  fill(box.conversation, firsts, one => one.conversation.id, isNear);
  fill(box.target, matching.filter(isNear), one => `Session ${one.session}, turn ${one.turn}`, one => one === target);
  for (const name of ["conversation", "target", "previous", "next"]) box[name].disabled = !target;
  box.count.textContent = target ? `${matching.indexOf(target) + 1} of ${matching.length}` : "No reply matches.";
  box.past.replaceChildren(...(target ? pastOf(target) : []));
  box.past.scrollTop = box.past.scrollHeight;
  box.replies.replaceChildren(...(target ? [{model: "Target", text: target.text}, ...target.replies].map(card) : []));
}

function narrow(key) {
  matching = everyTarget.filter(matches);
  show(matching.find(one => one.key === key) ?? matching[0]);
}

function remember() {
  const {search, session, openings, differ} = box;
  const place = {
    at: current?.key, search: search.value, session: session.value, openings: openings.checked, differ: differ.checked,
  };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`);
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  box.search.value = place.get("search") ?? "";
  box.session.value = place.get("session") ?? "";
  box.openings.checked = place.has("openings");
  box.differ.checked = place.has("differ");
  narrow(place.get("at"));
  if (place.has("at")) document.getElementById("browse").scrollIntoView();
}

function on(event, names, action) {
  for (const name of names) box[name].addEventListener(event, () => { action(box[name]); remember(); });
}

const step = by => show(matching.at((matching.indexOf(current) + by) % matching.length));
const sessions = [...new Set(everyTarget.map(target => target.session))].sort((a, b) => a - b);
box.session.append(...sessions.map(number => new Option(number)));
on("input", ["search", "session", "openings", "differ"], () => narrow(current?.key));
on("change", ["conversation", "target"], select => narrow(select.value));
on("click", ["previous"], () => step(-1));
on("click", ["next"], () => step(1));
addEventListener("hashchange", restore);
addEventListener("load", restore);
