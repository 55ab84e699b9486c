export const byId = id => document.getElementById(id);

// Strings are appended as text nodes, so nothing that anyone said is read as markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export async function request(method, url, {body, token} = {}) {
  const headers = {"Content-Type": "application/json", ...(token && {Authorization: `Bearer ${token}`})};
  const response = await fetch(url, {method, headers, body: body && JSON.stringify(body)}).catch(() => {
    throw new Error("The server cannot be reached. Try again in a moment.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw Object.assign(new Error(answer.error?.message ?? `The server answered ${response.status}.`), {status: response.status});
}

export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function submitOnEnter(box) {
  box.addEventListener("keydown", event => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit();
  });
}
