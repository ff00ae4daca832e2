// What the parts of the page share. Text only ever reaches the page as text nodes, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function setText(selector, text) {
  const node = $(selector);
  if (node.textContent !== text) node.textContent = text;
}

/** A colour or a font from the style sheet. */
export const styled = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** The address of a call, with the token that this page was opened with. */
export function address(path, query = {}) {
  const url = new URL(`api/${path}`, location);
  url.search = location.search;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

async function request(url, options) {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = (path, query) => request(address(path, query));

export const post = (path, body) =>
  request(address(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/** Runs `task` when asked, one run at a time. What is asked meanwhile becomes one more run, so a slow page skips frames. */
export function oneAtATime(task) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await task().catch(console.warn); // the banner tells of a lost detector
    }
    running = false;
  };
}

const twoDigits = (value) => String(Math.floor(value)).padStart(2, "0");

export function duration(seconds) {
  const minutes = seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${twoDigits((seconds / 60) % 60)}`;
  return `${minutes}:${twoDigits(seconds % 60)}`;
}

export const clock = {
  /** The time of day at the first sample, in seconds, or null where the source has no clock. */
  origin: null,
  text(time) {
    if (this.origin === null) return duration(Math.max(time, 0));
    const day = (((this.origin + time) % 86400) + 86400) % 86400;
    return [day / 3600, (day / 60) % 60, day % 60].map(twoDigits).join(":");
  },
};
