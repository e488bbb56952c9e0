// What every part of the page shares: the server, the list of models, and making elements.
// Comments, labels and file names only ever enter the page as text nodes.
export const byId = (id) => document.getElementById(id);

const NO_ANSWER = "The server did not answer. Is it still running?";
const ASK_SECONDS = 30;
// A proxy in front of the server words these in its own way, or not at all.
const BY_STATUS = {
  413: "That is more than the server accepts. Send less at a time.",
  502: NO_ANSWER,
  503: NO_ANSWER,
  504: "The server took too long to answer.",
};

// A fault of the connection or the key. The next answer from the server shows that it is over.
class PassingError extends Error {}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showError(place, error) {
  const className = error instanceof PassingError ? "failed passing" : "failed";
  place.replaceChildren(element("span", { className }, error.message));
}

// Gives the whole reply, or throws an error whose message is meant for the page's reader.
export async function call(path, { signal = AbortSignal.timeout(ASK_SECONDS * 1000), ...options } = {}) {
  const key = byId("key").value.trim();
  if (/[^ -~]/.test(key)) {
    byId("key-form").hidden = false;
    throw new PassingError("That key is not valid: a key has only English letters, digits and symbols.");
  }
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let response, body;
  try {
    response = await fetch(`v1/models${path}`, { ...options, headers, signal });
    body = await response.blob();
  } catch {
    throw new PassingError(signal.reason?.name === "TimeoutError" ? BY_STATUS[504] : NO_ANSWER);
  }
  if (!response.ok) throw await refusal(response.status, body, key);
  if (body.type.includes("html") && !response.headers.has("X-Model-Version")) {
    throw new PassingError("Something other than Tonegate answered. Reload the page.");
  }
  byId("key-form").hidden = true;
  for (const notice of document.querySelectorAll(".passing")) notice.remove();
  return new Response(body, { headers: response.headers });
}

async function refusal(status, body, key) {
  if (status === 401) {
    byId("key-form").hidden = false;
    return new PassingError(key ? "That key is not valid." : "Enter the server's API key first.");
  }
  const fault = await body.text().then((text) => JSON.parse(text).error).catch(() => null);
  // The server's own advice on size is for the command line.
  const own = status === 413 ? fault?.message?.replace(/, or use '.*/, ".") : fault?.message;
  const message = own ?? BY_STATUS[status] ?? `The server answered with error ${status}.`;
  const Kind = status === 429 || status >= 500 ? PassingError : Error;
  return Object.assign(new Kind(message), { detail: fault?.details?.[0] });
}

export const post = (model, action, body, signal) =>
  call(`/${encodeURIComponent(model.name)}/${action}`, { method: "POST", body, signal });

// The chosen model comes first. A promotion or an edited policy may have changed any of them.
export async function currentModels() {
  const models = await (await call("")).json();
  const list = byId("model");
  if (models.map(({ name }) => name).join() !== [...list.options].map(({ value }) => value).join()) {
    list.replaceChildren(...models.map(({ name }) => new Option(name)));
  }
  return [models[list.selectedIndex], ...models];
}
