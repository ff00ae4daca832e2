// What the parts of the page share. Text only ever reaches the page as text nodes, never as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Leaves equal text alone, so that a screen reader does not say it again. */
export function setText(target, text) {
  const node = typeof target === "string" ? $(target) : target;
  if (node.textContent !== text) node.textContent = text;
}

/** A colour or a font from the style sheet, in the present theme. The window's event "theme" says when that changes. */
export const styled = (name) => (styles[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
let styles = {};
addEventListener("theme", () => (styles = {}));

/** What survives a reload, where the browser allows that. */
export const settings = {
  get(name) {
    try {
      return localStorage.getItem(name);
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      localStorage.setItem(name, value);
    } catch (error) {
      console.warn(error);
    }
  },
};

/** Whether a key is the page's to act on. Only a field that is typed in keeps its keys, and it gives up Escape. */
export function isShortcut(event) {
  const typing = event.target.matches?.("textarea, input:not([type=checkbox], [type=radio], [type=button])");
  return !(event.altKey || event.metaKey || event.ctrlKey) && (!typing || event.key === "Escape");
}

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
      await task().catch(console.warn);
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
  text(time, origin = this.origin) {
    if (origin === null) return duration(Math.max(time, 0));
    const day = (((origin + time) % 86400) + 86400) % 86400;
    return [day / 3600, (day / 60) % 60, day % 60].map(twoDigits).join(":");
  },
};

const STEPS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400];

/** The round times of an axis that is `width` pixels wide, each as `[time, text]`. `originAt(time)` gives the clock. */
export function timeTicks(start, end, width, originAt) {
  const origin = originAt(start);
  const isByMinute = (step) => origin !== null && step >= 60;
  const step = STEPS_S.find((seconds) => (seconds * width) / (end - start) > (isByMinute(seconds) ? 50 : 72)) ?? 7 * 86400;
  const first = Math.ceil((Math.max(start, 0) + origin) / step) * step - origin;
  const times = Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => first + index * step);
  return times.map((time) => [time, clock.text(time + 0.001, originAt(time)).slice(0, isByMinute(step) ? 5 : undefined)]);
}
