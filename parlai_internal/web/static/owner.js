import {byId, element, request} from "./dom.js";

let key = new URLSearchParams(location.hash.slice(1)).get("key") ?? sessionStorage.getItem("key");
history.replaceState(null, "", location.pathname);

const row = (tag, cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, String(cell))));

function askForKey() {
  const box = element("input", {type: "password", required: true});
  const onsubmit = event => { event.preventDefault(); key = box.value.trim(); refresh(); };
  byId("screen").replaceChildren(element("form", {onsubmit},
    element("label", {className: "field"}, "The owner's key", box), element("button", {className: "main"}, "Open")));
}

async function refresh() {
  try {
    const progress = await (await request("GET", "api/progress", {token: key})).json();
    sessionStorage.setItem("key", key);
    byId("title").textContent = progress.title;
    byId("problem").textContent = "";
    byId("screen").replaceChildren(
      element("h2", {}, `${progress.rated} of ${progress.wanted} ratings`),
      element("progress", {value: progress.rated, max: progress.wanted}),
      element("p", {className: "soft"}, `Items complete: ${progress.complete} of ${progress.items}. Being rated now: ${progress.in_progress}.`),
      element("table", {}, row("th", ["Rater", "Items", "Median seconds", "Excluded"]),
        ...progress.raters.map(one => row("td", [one.rater, one.items, one.median_seconds?.toFixed(0) ?? "", one.excluded ?? ""]))));
  } catch (error) {
    byId("problem").textContent = error.message;
    if (error.status === 401) return askForKey();
  }
  setTimeout(refresh, 10000);
}

byId("title").textContent = "Progress";
if (key) refresh(); else askForKey();
