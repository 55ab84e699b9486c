import {element} from "./dom.js";

const link = (label, about, onclick) =>
  element("button", {type: "button", className: "link", ariaLabel: `${label} ${about}`, onclick}, label);

function entry(label, text, about, {correct, forget}) {
  const node = element("div", {className: "entry"});
  const show = () => node.replaceChildren(
    element("b", {}, `${label}: `), text,
    element("div", {className: "row"}, link("Correct", about, edit), forget && link("Forget", about, forget)));
  function edit() {
    const box = element("textarea", {value: text, rows: 3, ariaLabel: `New text of ${about}`});
    const cancel = () => { show(); node.querySelector("button").focus(); };
    box.onkeydown = event => event.key === "Escape" && cancel();
    node.replaceChildren(box, element("div", {className: "row"},
      link("Save", about, () => correct(box.value)), link("Cancel", about, cancel)));
    box.focus();
  }
  show();
  return node;
}

// `change(method, path, body)` sends a change to the server, and draws the page again.
export function sessionCards(sessions, change) {
  return sessions.flatMap((session, index) => {
    if (!session.turns.length) return [];
    const name = `session ${index + 1}`, path = `sessions/${session.id}`;
    const summary = session.summary && entry(
      session.summary_by_model ? "Summary, by the model" : "Summary", session.summary, `the summary of ${name}`,
      {correct: summary => change("PATCH", path, {summary})});
    const turns = session.turns.map((turn, place) => entry(
      turn.from === "bot" ? "Bot" : "You", turn.text, `turn ${place + 1} of ${name}`, {
        correct: text => change("PATCH", `turns/${turn.id}`, {text}),
        forget: () => change("DELETE", `turns/${turn.id}`),
      }));
    const forget = link("Forget", name, () => confirm(`Forget ${name} for good?`) && change("DELETE", path));
    const title = element("div", {className: "row"}, element("h3", {}, `Session ${index + 1}`), forget);
    return element("section", {}, title, summary, ...turns);
  });
}
