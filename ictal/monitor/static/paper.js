// The panel of EEG and ECG with its controls and keys. It fetches its own frames from api/signals.

import { clock, element, isShortcut, oneAtATime, setText, settings } from "./common.js";
import { get } from "./server.js";
import { PIXELS_PER_MM, SPARE_S, Strip } from "./strip.js";

const withUnit = (unit, ...values) => values.map((value) => [value, `${value}${unit}`]);
const CONTROLS = {
  montage: { label: "Montage", choices: [] },
  gain: { label: "Gain, µV/mm", choices: withUnit("", 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200), first: 10 },
  low: { label: "Low filter", choices: withUnit(" Hz", 0.1, 0.5, 1, 1.6, 5), first: 1 },
  high: { label: "High filter", choices: withUnit(" Hz", 15, 35, 70, 100), first: 70 },
  notch: { label: "Notch", choices: [["off", "Off"], ...withUnit(" Hz", 50, 60), ["both", "50 + 60"]], first: "both" },
  seconds: { label: "Page", choices: withUnit(" s", 5, 10, 20, 30, 60), first: 10 },
};
const ECG_ROW_PX = 32;
const nothing = () => {};

function control([name, { label, choices, first }]) {
  const select = element("select", { name }, ...choices.map(([value, text]) => element("option", { value }, text)));
  select.value = settings.get(name);
  if (!select.value) select.value = first;
  return element("label", {}, label, select);
}

/** A frame is the length of its JSON header, the header, and then each row as float32. */
function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const values = new Float32Array(buffer.slice(4 + length));
  [...frame.eeg, ...frame.ecg].forEach((row, index) => (row.values = values.subarray(index * frame.count, (index + 1) * frame.count)));
  frame.times = Array.from({ length: frame.count }, (_, index) => frame.start + index / frame.rate);
  return frame;
}

/** The microvolts from peak to peak that the middle one of these rows mostly stays within. */
function usualHeight(rows) {
  const quantile = (values, share) => Float32Array.from(values).filter(Number.isFinite).sort().find((_, index, all) => index >= share * (all.length - 1)) ?? 0;
  return quantile(rows.map((row) => 2 * quantile(row.values.map(Math.abs), 0.9)), 0.5);
}

export class Paper {
  /** The time at the right edge, or null while a live panel follows the present. */
  end = null;
  /** The time where the signal ends. */
  now = 0;
  /** Each has a `time` and a `label`. */
  marks = [];
  /** Each has a `start`, an `end` and a `style`, which names the colour `--STYLE-band`. */
  bands = [];
  /** The one that the reader chose. It holds wherever the channels allow it. */
  #montage = settings.get("montage") ?? "";
  #ecgGain = null;
  /** The number of rows that the gain was fitted to, until the reader chooses one. */
  #gainFitted = null;
  #gainChosen = settings.get("gain") !== null;
  #staleText = "";

  /**
   * Fills `node`. `query()` gives more parameters for api/signals, or null while there is nothing to ask for, and
   * `missing()` the words for a time without signal. `onPick(time)` follows a click on the traces, `onTurn(start, end)`
   * each turn of the page (with nulls on going live), and `onDraw(start, end)` each frame that was drawn.
   * Marks that can be dragged may be laid over `paper.eeg.window`.
   */
  constructor(node, { live = false, leastRowPx = 16, query = () => ({}), missing = () => "No signal was kept from this time.", onPick = nothing, onTurn = nothing, onDraw = nothing } = {}) {
    Object.assign(this, { live, leastRowPx, query, missing, onTurn, onDraw });
    const strip = (id, ariaLabel) => element("div", { id, className: "strip", role: "img", ariaLabel });
    const button = (id, text, title, onclick) => element("button", { id, title, ariaLabel: title, onclick }, text);
    this.form = element("form", { id: "view", autocomplete: "off" }, ...Object.entries(CONTROLS).map(control));
    this.controls = this.form.elements;
    this.forward = button("forward", "›", "Next page (right arrow)", () => this.turnBy(1));
    this.toLive = element("button", { id: "live", title: "Key: Esc", hidden: !live, onclick: () => this.turnTo(null) }, "Live");
    this.past = element("p", { id: "past", hidden: true });
    this.stale = element("p", { id: "stale", hidden: true });
    this.absent = element("p", { id: "no-signal", hidden: true });
    this.rate = element("strong", { id: "heart-rate" }, "–");
    this.eeg = new Strip(strip("eeg", "EEG, negative up"), { up: -1, timeAxis: true, onPick });
    this.ecg = new Strip(strip("ecg", "Raw and clean ECG"), { up: 1, timeAxis: false, onPick });
    this.room = element("div", { id: "eeg-room" }, this.eeg.node, this.absent);
    this.heart = element("div", { id: "heart", hidden: true }, this.ecg.node, element("p", {}, element("span", {}, "Heart "), this.rate, " /min"));
    const turning = element("nav", {}, button("back", "‹", "Previous page (left arrow)", () => this.turnBy(-1)), this.forward, this.toLive);
    node.classList.add("paper");
    node.append(element("div", { className: "bar" }, this.form, turning), this.past, this.stale, this.room, this.heart);

    this.redraw = oneAtATime(() => this.#fetchAndDraw());
    this.form.onchange = ({ target }) => this.#chosen(target);
    this.room.onscroll = this.redraw;
    new ResizeObserver(this.redraw).observe(this.room);
    addEventListener("theme", this.redraw);
    addEventListener("keydown", (event) => this.#press(event));
    this.forward.disabled = this.toLive.disabled = live;
    if (!live) this.end = this.seconds;
  }

  get seconds() {
    return Number(this.controls.seconds.value);
  }

  /** Says where the signal ends. A page that reaches near there is drawn again, since the clean ECG comes late. */
  setEnd(now) {
    const growing = this.end === null || this.end > this.now - 10;
    const moved = now !== this.now;
    this.now = now;
    if (growing && moved) this.redraw();
  }

  /** Fits the gain to the next page that is drawn, unless the reader has chosen one. */
  refitGain() {
    this.#gainFitted = null;
  }

  /** Says why the newest traces are not the present, or "" if they are. */
  setStale(text) {
    this.#staleText = text;
    this.stale.hidden = !text || this.end !== null;
    setText(this.stale, text);
    if (!this.stale.hidden) setText(this.rate, "–");
  }

  /** Shows the page that begins a little before `time`. */
  showTime(time) {
    this.turnTo(time + 0.8 * this.seconds);
  }

  turnBy(pages) {
    if (this.end !== null || pages < 0) this.turnTo((this.end ?? this.now) + pages * this.seconds);
  }

  turnTo(end) {
    this.end = end === null ? null : Math.max(Math.min(end, this.now), this.seconds);
    this.forward.disabled = this.toLive.disabled = end === null;
    this.setStale(this.#staleText);
    this.redraw();
    this.onTurn(this.end && this.end - this.seconds, this.end);
  }

  #chosen(select) {
    settings.set(select.name, select.value);
    if (select.name === "montage") this.#montage = select.value;
    this.#gainChosen ||= select.name === "gain";
    if (this.end === null) this.redraw();
    else this.turnTo(this.end);
  }

  #stepGain(step) {
    const { gain } = this.controls;
    gain.selectedIndex = Math.min(Math.max(gain.selectedIndex + step, 0), gain.length - 1);
    this.#chosen(gain);
  }

  #press(event) {
    const action = {
      ArrowLeft: () => this.turnBy(-1),
      ArrowRight: () => this.turnBy(1),
      ArrowUp: () => this.#stepGain(-1),
      ArrowDown: () => this.#stepGain(1),
      Escape: this.live && (() => this.turnTo(null)),
    }[event.key];
    if (!action || event.defaultPrevented || !isShortcut(event)) return;
    event.preventDefault();
    action();
  }

  /** The time above the traces changes only together with them, and traces of another time never stay under it. */
  async #fetchAndDraw() {
    const { end, seconds } = this;
    const more = this.query();
    if (!more) return;
    const { gain, ...view } = Object.fromEntries(new FormData(this.form));
    const asked = { ...view, montage: this.#montage, seconds: seconds + SPARE_S, ...(end !== null && { end }), ...more };
    let frame = null;
    let reason = this.missing();
    try {
      const response = await get("signals", asked);
      if (response.status !== 204) frame = decode(await response.arrayBuffer());
    } catch (error) {
      if (JSON.stringify([end, more]) === this.drawn && !error.status) return;
      reason = error.status ? error.message : "This time cannot be shown, since ictal does not answer.";
    }
    if (JSON.stringify(more) !== JSON.stringify(this.query())) return; // It is of the recording or the run before.
    this.drawn = frame && JSON.stringify([end, more]);
    this.past.hidden = end === null || !this.live;
    setText(this.past, `Not live: this is ${clock.text(end - seconds, frame?.clock)} to ${clock.text(end, frame?.clock)}`);
    this.eeg.node.hidden = !frame;
    this.absent.hidden = Boolean(frame);
    this.heart.hidden = !frame?.ecg.length;
    setText(this.absent, reason);
    if (!frame) return;

    const look = { seconds, scroll: end === null };
    this.#offerMontages(frame);
    if (frame.ecg.length) this.#drawEcg({ ...frame, rows: frame.ecg }, look);
    setText(this.rate, (this.stale.hidden && frame.heart_rate?.toFixed(0)) || "–");
    this.#drawEeg({ ...frame, rows: frame.eeg }, look);
    this.onDraw(frame.end - seconds, frame.end);
  }

  #offerMontages({ montages, montage }) {
    const select = this.controls.montage;
    if (montages.join() === Array.from(select.options, (option) => option.value).join()) return;
    select.replaceChildren(...montages.map((name) => element("option", { selected: name === montage }, name)));
  }

  #drawEeg(frame, look) {
    const { gain } = this.controls;
    const rowHeight = Math.max((this.room.clientHeight - this.eeg.axisHeight - 1) / Strip.places(frame.rows).total, this.leastRowPx);
    if (!this.#gainChosen && this.#gainFitted !== frame.rows.length) {
      // At first, neighbouring traces are some 100 µV apart, and the gain is at most the customary 7 µV/mm.
      // Larger signals, as from inside the skull, get the room that they need.
      const wanted = Math.min(Math.max(7, ((this.live ? 90 : Math.max(70, usualHeight(frame.rows))) * PIXELS_PER_MM) / rowHeight), 200);
      gain.value = Array.from(gain.options).find((option) => option.value >= wanted).value;
      this.#gainFitted = frame.rows.length;
    }
    this.eeg.draw(frame, { ...look, rowHeight, gain: Number(gain.value), marks: this.marks, bands: this.bands });
  }

  #drawEcg(frame, look) {
    const peak = frame.rows[0].values.reduce((largest, value) => Math.max(largest, Math.abs(value) || 0), 50);
    const fitting = (peak * PIXELS_PER_MM) / (0.8 * ECG_ROW_PX);
    if (!(fitting < 1.5 * this.#ecgGain && fitting > this.#ecgGain / 2)) this.#ecgGain = fitting;
    this.ecg.draw(frame, { ...look, rowHeight: ECG_ROW_PX, gain: this.#ecgGain });
  }
}
