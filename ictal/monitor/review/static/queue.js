// What there is to review, in which order, and the lists that show it.

import { $, element, setText } from "../static/common.js";
import { lengthText, scoreText } from "./times.js";

const MORE = 20;
const WORDS = { unreviewed: "to review", real: "real", false: "false", unsure: "unsure", missed: "added" };

export const isOpen = (item) => item.review === "unreviewed";
/** A seizure that the reader added is one that they call real. */
export const verdictOf = (item) => (item.review === "missed" ? "real" : item.review);
export const byLength = (a, b) => a.end - a.onset - (b.end - b.onset);
export const keyOf = (item) => item && `${item.night}/${item.kind}/${item.onset}`;
export const tagText = (item) => (item.kind === "near miss" && item.review === "false" ? "no seizure" : (WORDS[item.review] ?? ""));
export const fileAt = (night, time) => night.files.findLast(([start]) => start <= time)?.[1] ?? night.name;

/** Leaves alone those that are in their place. */
function setChildren(parent, nodes) {
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let place = parent.firstChild;
  for (const node of kept) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

export class Queue {
  nights = [];
  /** Recordings that were not judged in full: each one's name, status and problem. */
  problems = [];
  tab = "alarms";
  #offered = MORE;
  #rows = new Map();

  /** `onItem` and `onNight` hear of a click in a list, and `onChange` that the lists should be shown again. */
  constructor({ onItem, onNight, onChange }) {
    Object.assign(this, { onItem, onNight });
    for (const button of $("#tabs").children) button.onclick = () => onChange((this.tab = button.value));
    $("#more").onclick = () => onChange((this.#offered += MORE));
  }

  update(night) {
    for (const item of night.items) item.night = night.index;
    this.nights[night.index] = night;
  }

  /** The first night whose high scores have yet to come, if any. */
  get unsearched() {
    return this.nights.find((night) => !night.searched);
  }

  /** The alarms and marked seizures, with the heart's pauses. */
  get alarms() {
    return this.nights.flatMap((night) => night.items.filter(({ kind }) => kind !== "near miss"));
  }

  get #allMisses() {
    return this.nights.flatMap((night) => night.items.filter(({ kind }) => kind === "near miss")).sort((a, b) => b.margin - a.margin);
  }

  /** The highest scores that raised no alarm. Once all that were offered are done, the reader may ask for more. */
  get misses() {
    return this.#allMisses.slice(0, this.#offered);
  }

  /** The next that is not reviewed: the alarms after `item`, then those before it, then the high scores. */
  nextOpen(item) {
    const after = (list) => {
      const at = list.findIndex((other) => keyOf(other) === keyOf(item));
      return [...list.slice(at + 1), ...list.slice(0, Math.max(at, 0))].find(isOpen);
    };
    return item?.kind === "near miss" ? (after(this.misses) ?? after(this.alarms)) : (after(this.alarms) ?? after(this.misses));
  }

  /**
   * What has become of a stretch after a change: the item that it overlaps most, a finding before a high score.
   * Of two that both hold it, such as a false alarm and a seizure that was added inside that, it is the shorter.
   */
  at(night, [onset, end]) {
    const shared = (item) => Math.min(item.end, end) - Math.max(item.onset, onset) + (item.kind === "finding" ? 1e-3 : 0);
    const items = this.nights[night].items.filter((item) => item.kind !== "pause" && shared(item) > 0);
    return items.sort((a, b) => shared(b) - shared(a) || byLength(a, b))[0] ?? null;
  }

  /** An item as it is now, after whatever has been saved since it was shown. */
  latest(item) {
    return this.nights[item.night].items.find((other) => keyOf(other) === keyOf(item)) ?? this.at(item.night, [item.onset, item.end]) ?? item;
  }

  show(current, night) {
    const [alarms, misses] = [this.alarms, this.misses];
    this.#showCounts(alarms.filter(({ kind }) => kind === "finding"), misses);
    for (const button of $("#tabs").children) button.ariaSelected = button.value === this.tab;
    $("#more").hidden = this.tab !== "misses" || this.#allMisses.length <= misses.length;

    const rows = new Map();
    const nodes = [];
    // A row that has not changed keeps its node, so a verdict among a thousand alarms redraws one.
    const add = (content, make, isCurrent = false) => {
      const key = JSON.stringify([this.tab, content, isCurrent]);
      if (!rows.has(key)) rows.set(key, this.#rows.get(key) ?? element("li", {}, Object.assign(make(), isCurrent ? { ariaCurrent: "true" } : {})));
      nodes.push(rows.get(key));
    };
    if (this.tab === "recordings") this.#addRecordings(add, night);
    else this.#addItems(add, this.tab === "alarms" ? alarms : misses, current);
    this.#rows = rows;
    setChildren($("#list"), nodes);
    this.#reveal(`${this.tab}/${keyOf(current)}/${night?.index}`);
  }

  #showCounts(findings, misses) {
    const count = (review) => findings.filter((item) => item.review === review).length;
    const [left, missesLeft] = [count("unreviewed"), misses.filter(isOpen).length];
    const detected = findings.filter((item) => item.detected).length;
    const done = detected ? `All ${detected} reviewed` : "No alarms";
    setText("#left", left ? `${left} of ${detected} left` : done);
    Object.assign($("#progress"), { max: detected || 1, value: detected ? detected - left : 1 });
    const counts = ["real", "missed", "unsure", "false"].filter(count).map((review) => `${count(review)} ${WORDS[review]}`);
    if (!left && missesLeft) counts.push(`${missesLeft} high score${missesLeft > 1 ? "s" : ""} to check`);
    setText("#counts", counts.join(" · "));
    const [alarmTab, missTab, recordingTab] = $("#tabs").children;
    setText(alarmTab, left ? `Alarms (${left})` : "Alarms");
    setText(missTab, missesLeft ? `High scores (${missesLeft})` : "High scores");
    setText(recordingTab, this.problems.length || this.nights.some((night) => night.problem) ? "Recordings ⚠" : "Recordings");
  }

  #addItems(add, items, current) {
    let heading = null;
    for (const item of items) {
      const name = fileAt(this.nights[item.night], item.onset);
      const isMiss = item.kind === "near miss";
      if (!isMiss && heading !== `${item.night}/${name}`) add((heading = `${item.night}/${name}`), () => element("h3", {}, name));
      const what = isMiss ? `${scoreText(item.score)} · ${name.split(/[\\/]/).at(-1)}` : `${item.kind === "pause" ? "heart pause, " : ""}${lengthText(item.end - item.onset)}`;
      const text = [what, item.note].filter(Boolean).join(" · ");
      const parts = () => [element("time", {}, item.when), element("span", {}, text), element("b", { className: `tag ${item.review}` }, tagText(item))];
      const make = () => element("button", { className: item.review, title: text, onclick: () => this.onItem(item) }, ...parts());
      add([keyOf(item), item.end, text, item.review], make, keyOf(item) === keyOf(current));
    }
    const nothing = this.tab === "alarms" ? "No alarm was raised." : this.unsearched ? "Searching…" : "There is no score away from an alarm.";
    if (!items.length) add(nothing, () => element("p", { className: "empty" }, nothing));
  }

  #addRecordings(add, current) {
    for (const [name, status, problem] of this.problems) {
      const parts = () => [element("span", {}, name, element("small", {}, problem)), element("b", { className: "tag problem" }, status)];
      add([name, status], () => element("div", { className: "failed" }, ...parts()));
    }
    for (const night of this.nights) {
      const findings = night.items.filter(({ kind }) => kind === "finding");
      const [open, seizures] = [findings.filter(isOpen).length, findings.filter(({ review }) => review !== "false").length];
      const looked = night.looked.reduce((sum, [start, end]) => sum + end - start, 0);
      const about = night.problem || [describe(night), looked && `${lengthText(looked)} looked through`].filter(Boolean).join(" · ");
      const tag = open ? `${open} to review` : seizures || night.judged ? `${seizures} seizure${seizures === 1 ? "" : "s"}` : "not judged";
      const parts = () => [element("span", {}, night.name, element("small", {}, about)), element("b", { className: "tag" }, tag)];
      add([night.index, about, tag], () => element("button", { onclick: () => this.onNight(night.index) }, ...parts()), night.index === current?.index);
    }
  }

  /** Scrolls the list, and never the page, to the current row when that is a new one. */
  #reveal(what) {
    const [row, scroller] = [$("#list [aria-current=true]")?.parentElement, $("#scroller")];
    if (what === this.revealed) return;
    this.revealed = what;
    const top = (row?.offsetTop ?? 0) - scroller.scrollTop;
    if (top < 24 || top > scroller.clientHeight - 60) scroller.scrollTop += top - scroller.clientHeight / 3;
  }
}

export const describe = (night) =>
  [night.person, night.began, lengthText(night.duration), night.files.length > 1 && `${night.files.length} files`].filter(Boolean).join(" · ");
