import {byId, element, request, submitOnEnter} from "./dom.js";

const MTURK = ["https://www.mturk.com", "https://workersandbox.mturk.com"];
const link = new URLSearchParams(location.search);
let rater, step = "", isBusy = false;

const paragraph = (text, className = "") => element("p", {className}, text);
const button = (text, properties) => element("button", {className: "main", ...properties}, text);

function form(onSubmit, className, ...children) {
  const onsubmit = event => { event.preventDefault(); onSubmit(new FormData(event.target)); };
  return element("form", {className, onsubmit}, ...children);
}

// With no action, this fetches the screen that the rater has got to.
async function send(action) {
  if (isBusy) return;
  isBusy = true;
  const url = `api/screen?${new URLSearchParams({rater})}`, buttons = [...document.querySelectorAll("button:enabled")];
  for (const one of buttons) one.disabled = true;
  try {
    show(await (await request(action ? "POST" : "GET", url, {body: action && {step, ...action}})).json());
  } catch (error) {
    if (error.status === 409) show(await (await request("GET", url)).json());
    byId("problem").textContent = error.message;
  } finally {
    for (const one of buttons) one.disabled = false;
    isBusy = false;
  }
}

function questions(blocks, withComment) {
  let count = 0;
  const ask = ({name, text, options}, number = count++) => element("fieldset", {},
    element("legend", {}, name && element("b", {}, `${name}. `), text),
    element("div", {className: "row"}, ...options.map((option, value) => element("label", {className: "option"},
      element("input", {type: "radio", name: `q${number}`, value, required: true}), option))));
  const sections = blocks.map(block => element("section", {className: "block"},
    element("h2", {}, block.heading, block.speaker && element("span", {className: "soft"}, ` by ${block.speaker}`)),
    block.text !== null && element("blockquote", {}, block.text || "(nothing)"),
    ...block.questions.map(one => ask(one))));
  const comment = element("label", {className: "field soft"}, "Comment (optional)", element("textarea", {name: "comment", maxLength: 10000}));
  const submit = data => send({
    answers: Array.from({length: count}, (_, number) => Number(data.get(`q${number}`))),
    comment: data.get("comment") ?? "",
  });
  return form(submit, "", ...sections, withComment && comment, button("Submit"));
}

function transcript({relationship, sessions}) {
  return element("div", {className: "log", tabIndex: 0, role: "log", ariaLabel: "Conversation"},
    relationship && paragraph(`Relationship: ${relationship}`, "soft"),
    ...sessions.flatMap(session => [
      element("div", {className: "divider"}, [`Session ${session.number}`, session.gap].filter(Boolean).join(" · ")),
      ...session.turns.map(turn => element("div", {className: turn.right ? "bubble user" : "bubble"}, element("small", {}, turn.speaker), turn.text)),
      session.summary && paragraph(`Summary of session ${session.number}: ${session.summary}`, "soft"),
    ]));
}

function composer(chat) {
  const box = element("textarea", {name: "text", rows: 2, required: true, ariaLabel: "Message", placeholder: `Write as ${chat.role}`});
  submitOnEnter(box);
  return form(data => send({text: data.get("text")}), "row composer", box, button("Send"));
}

function chatGuide({role, messages_owed: owed, sessions_left: left}) {
  const next = left ? "go on to the next session" : "rate your partner";
  return element("section", {className: "block"},
    element("h2", {}, `You are ${role}`),
    paragraph(owed ? `Send at least ${owed} more message${owed > 1 ? "s" : ""}. Then you can ${next}.` : `Keep chatting, or ${next}.`),
    left > 0 && button("Next session", {disabled: owed > 0, onclick: () => send({end_session: true})}));
}

// Mechanical Turk takes a form from the worker's own browser, with a field beside the assignment's id.
function backToMechanicalTurk(screen) {
  const site = MTURK.find(one => link.get("turkSubmitTo")?.replace(/\/$/, "") === one);
  const fields = {assignmentId: link.get("assignmentId"), rated: screen.rated, code: screen.code};
  return site && (screen.rated > 0 || screen.code) && element("form", {method: "post", action: `${site}/mturk/externalSubmit`},
    ...Object.entries(fields).map(([name, value]) => element("input", {type: "hidden", name, value})), button("Submit the HIT"));
}

const stages = {
  consent: screen => [element("h2", {}, "Before you agree"), paragraph(screen.consent), form(() => send({}), "row", button("I agree")),
    paragraph("If you do not agree, close this page. Nothing has been stored.", "soft")],
  onboarding: screen => [element("h2", {}, "Instructions"), paragraph(screen.instructions), questions(screen.blocks)],
  task: screen => [
    element("details", {open: screen.number === 1 && screen.step.endsWith(":0")}, element("summary", {}, "Instructions"), paragraph(screen.instructions)),
    element("div", {className: "task"},
      element("div", {className: "talk"}, transcript(screen.conversation), screen.chat && composer(screen.chat)),
      element("div", {}, screen.chat && chatGuide(screen.chat), screen.blocks.length > 0 && questions(screen.blocks, true))),
  ],
  done: screen => [element("h2", {}, screen.text),
    screen.code && element("p", {}, "Your code: ", element("code", {}, screen.code)),
    screen.return_url && element("p", {}, element("a", {href: screen.return_url, target: "_top"}, "Return to the platform")),
    backToMechanicalTurk(screen)],
};

function fill(...parts) {
  byId("screen").replaceChildren(...parts.filter(Boolean));
  byId("problem").textContent = "";
}

function show(screen) {
  const isSameItem = screen.step.split(":")[0] === step.split(":")[0];
  step = byId("screen").dataset.step = screen.step;
  fill(...stages[screen.stage](screen));
  byId("count").textContent = screen.number ? `Item ${screen.number} of at most ${screen.of}` : "";
  // A reply or a chat goes on from the end of the conversation; a whole episode is read from its start.
  if (screen.chat || screen.blocks?.[0]?.speaker) document.querySelector(".log").scrollTop = 1e9;
  (document.querySelector(".composer textarea") ?? byId("screen")).focus({preventScroll: true});
  if (!isSameItem) scrollTo(0, 0);
}

async function start() {
  const about = await (await request("GET", "api/about")).json();
  document.title = byId("title").textContent = about.title;
  rater = about.rater_parameters.map(name => link.get(name)?.trim()).find(value => value && !/^\{+%/.test(value));
  if (link.get("assignmentId") === "ASSIGNMENT_ID_NOT_AVAILABLE") {
    fill(element("h2", {}, "Accept the HIT to begin"), paragraph(about.instructions), paragraph(about.consent));
  } else if (rater) {
    await send();
  } else {
    const enter = data => { link.set(about.rater_parameters[0], data.get("rater")); location.search = link; };
    fill(form(enter, "", element("label", {className: "field"}, "Your rater id", element("input", {name: "rater", required: true, maxLength: 200})),
      paragraph("Use the same one if you come back.", "soft"), button("Start")));
  }
}

start().catch(error => { byId("problem").textContent = error.message; });
