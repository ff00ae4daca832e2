// The calls to ictal. While it is down, anyone may answer at its port, so no call carries the token. A server first
// proves that it knows the token, and is then sent a pass that holds for that one run. `Gate` in access.py is the other half.

import { sha256 } from "./sha256/sha256.min.js";

const CALL_MS = 10_000;

const token = new URLSearchParams(location.search).get("token");
const sign = (...words) => sha256.hmac(token, words.join(" "));
/** Where the server of this page listens. One that passes our challenge on to ictal at another port is a stranger. */
let place = null;
let pass = "";
let proven = false;

/** Parameters by which the server can tell that a call was meant for it. */
export const inEveryCall = {};

/** The connection has failed. The run may be going on, as behind a tunnel, so its pass waits for a new proof too. */
export const doubt = () => (proven = false);

/** Throws unless the server knows the token. */
export async function greet(patience = CALL_MS) {
  const challenge = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const answer = await fetch(`api/proof?challenge=${challenge}`, { signal: AbortSignal.timeout(patience) });
  const said = await answer.json();
  if (said.proof !== sign("proof", place ?? said.place, said.salt, challenge)) throw new Error("Another program answers at this address.");
  place ??= said.place;
  pass = sign("pass", place, said.salt);
  proven = true;
}

/** With the parameters of this page, and the pass for its token. One that is null is left out. */
export function address(path, query = {}) {
  const url = new URL(path, location);
  url.search = location.search;
  for (const [name, value] of Object.entries({ token: null, pass, ...query })) {
    if (value === null) url.searchParams.delete(name);
    else url.searchParams.set(name, value);
  }
  return url;
}

/** Reloading sends the page's address to whoever has the port, so the token is in it only while ictal answers. */
export function showToken(shown) {
  const here = address("", shown ? { token, pass: null } : {});
  if (here.search !== location.search) history.replaceState(null, "", here.search + location.hash);
}

async function request(path, query, options, patience = CALL_MS) {
  const send = () => fetch(address(`api/${path}`, { ...inEveryCall, ...query }), { ...options, signal: AbortSignal.timeout(patience) });
  let response = proven && (await send().catch((error) => (doubt(), Promise.reject(error))));
  if (!response || response.status === 403) response = await greet().then(send); // It may have been started again.
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

export const get = (path, query, patience) => request(path, query, {}, patience);

export const post = (path, body, query) =>
  request(path, query, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
