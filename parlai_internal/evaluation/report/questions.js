// The report's list of questions. Its filters live in the address, so a reload or a link keeps them.
const {questions, labels} = JSON.parse(document.getElementById("browsed").textContent);
const box = Object.fromEntries(
  ["search", "group", "missed", "floors", "count", "questions", "more"].map(id => [id, document.getElementById(id)]));
const AT_A_TIME = 50;
const VERDICTS = {0: "wrong", 100: "right"};
let matching = [];

const repliesTo = question => question.replies.filter(
  one => (box.floors.checked || !one.model.startsWith("floor:")) && Object.keys(one.scores).length);
const mainScore = ({scores}) =>
  scores["answer-f1"] ?? scores["abstention"] ?? scores["skill-accuracy"] ?? scores["evidence-hit@5"];

function matches(question) {
  const wanted = box.search.value.trim().toLowerCase();
  const replies = repliesTo(question);
  return (!box.group.value || question.group === box.group.value)
    && (!box.missed.checked || replies.some(reply => mainScore(reply) === 0))
    && [question.conversation, question.question, question.answer, ...replies.map(reply => reply.text ?? "")]
      .some(text => text.toLowerCase().includes(wanted));
}

function turns(places, marked = []) {
  return element("ul", "", ...places.map(({session, turn, speaker, text, day}) => {
    const where = `Session ${session}${turn ? `, turn ${turn}` : ""}${day ? `, ${day}` : ""}`;
    const isMarked = marked.some(one => one.session === session && one.turn === turn);
    return element("li", "", element(isMarked ? "mark" : "span", "soft", where), speaker ? ` ${speaker}: ${text}` : "");
  }));
}

function card(reply, evidence) {
  const scores = Object.entries(reply.scores)
    .filter(([metric, score]) => score || metric !== "false-abstention")
    .map(([metric, score]) => `${labels[metric].replace(" %", "")} ${Math.round(score)}`);
  const node = element("div", `reply ${VERDICTS[mainScore(reply)] ?? ""}`,
    element("b", "", reply.model), element("p", "", reply.text ?? ""),
    element("p", "soft", [...scores, reply.fault].filter(Boolean).join(" · ")));
  if (reply.retrieved.length) {
    node.append(element("details", "", element("summary", "soft", "Retrieved"), turns(reply.retrieved, evidence)));
  }
  return node;
}

function entry(question) {
  const {conversation, group, day, relationship, instructions, before, answer, evidence} = question;
  const setting = [conversation, group, day, relationship, instructions && `System: ${instructions}`];
  const asked = element("div", "",
    element("p", "soft", setting.filter(Boolean).join(" · ")),
    ...before.map(({speaker, text}) => element("p", "", `${speaker}: ${text}`)),
    element("p", "", element("b", "", question.question || "(The model speaks first.)")),
    element("p", "", `Answer: ${answer}`), turns(evidence));
  return element("div", "question", asked, element("div", "", ...repliesTo(question).map(one => card(one, evidence))));
}

function showMore() {
  const shown = box.questions.children.length;
  box.questions.append(...matching.slice(shown, shown + AT_A_TIME).map(entry));
  box.more.hidden = shown + AT_A_TIME >= matching.length;
}

function narrow() {
  matching = questions.filter(matches);
  box.count.textContent = `${matching.length} of ${questions.length}`;
  box.questions.replaceChildren();
  showMore();
}

function remember() {
  const {search, group, missed, floors} = box;
  const place = {search: search.value, group: group.value, missed: missed.checked, floors: floors.checked};
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`);
}

function restore() {
  const place = new URLSearchParams(location.hash.slice(1));
  for (const name of ["search", "group"]) box[name].value = place.get(name) ?? "";
  for (const name of ["missed", "floors"]) box[name].checked = place.has(name);
  narrow();
  if (location.hash) document.getElementById("browse").scrollIntoView();
}

box.group.append(...[...new Set(questions.map(question => question.group))].sort().map(name => new Option(name)));
for (const name of ["search", "group", "missed", "floors"]) {
  box[name].addEventListener("input", () => { narrow(); remember(); });
}
box.more.addEventListener("click", showMore);
addEventListener("hashchange", restore);
addEventListener("load", restore);
