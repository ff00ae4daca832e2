// What a night is scanned with: the score, and a spectrogram and an amplitude trend for each side of the head.

import { clock, oneAtATime, styled, timeTicks } from "../static/common.js";
import { get } from "../static/server.js";
import { originAt } from "./times.js";

const SIDES = { left: ["Left", "L", "left"], right: ["Right", "R", "right"], other: ["Other", "EEG", "middle"] };
const AXIS_PX = 16;
const LANE_PX = 9;
const SHORTEST_S = 120;
/** The score's axis, in log-odds from the threshold. */
const SCORES = [-10, 5];
/** The server's bytes are half-decibels above 0.01 µV², from 2 on. Lower ones mean that there is nothing. */
const decibels = (code) => (code - 2) / 2 - 20;
/** The spectrogram's colours span these decibels of µV²/Hz. */
const SPECTRUM_DB = [-8, 32];
const COLOURS = [[6, 8, 40], [30, 50, 160], [20, 150, 190], [70, 200, 110], [250, 225, 60], [235, 70, 40], [255, 235, 235]];
const PALETTE = Array.from({ length: 256 }, (_, code) => {
  const share = (decibels(code) - SPECTRUM_DB[0]) / (SPECTRUM_DB[1] - SPECTRUM_DB[0]);
  const place = Math.min(Math.max(share, 0), 0.999) * (COLOURS.length - 1);
  const [from, to] = COLOURS.slice(Math.floor(place));
  return code < 2 ? [0, 0, 0, 0] : [...from.map((value, index) => value + (to[index] - value) * (place % 1)), 255];
});
/** The amplitude's axis is logarithmic, between these microvolts. */
const AMPLITUDES_UV = [5, 500];

export const BAND_OF = { real: "seizure", missed: "seizure", unsure: "open", unreviewed: "open", false: "false" };

export class Overview {
  #night = null;
  #data = null;
  #page = [0, 0];
  #pointer = null;
  #dragFrom = null;
  #timer = null;
  /** All but the page's frame and the pointer, which move far more often. */
  #backdrop = document.createElement("canvas");
  /** The stretch that is shown. */
  range = [0, 1];
  width = 0;

  /** `onPick(time)` follows a click, and `onProgress(share, error)` each answer of the server. */
  constructor(canvas, { onPick, onProgress }) {
    Object.assign(this, { canvas, onProgress, fetch: oneAtATime(() => this.#fetch()) });
    canvas.onpointerdown = (event) => {
      this.#dragFrom = this.#timeAt(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => this.#point(this.#timeAt(event));
    canvas.onpointerleave = canvas.onpointercancel = () => this.#point((this.#dragFrom = null));
    canvas.onpointerup = (event) => {
      const [from, to] = [this.#dragFrom, this.#timeAt(event)];
      this.#dragFrom = null;
      if (from === null || !this.#night) return;
      if (Math.abs(this.#x(to) - this.#x(from)) < 8) onPick(to);
      else this.#show(Math.min(from, to), Math.abs(to - from));
    };
    canvas.ondblclick = () => this.#show(0, Infinity);
    new ResizeObserver(() => {
      this.width = canvas.clientWidth;
      this.draw();
      this.fetch();
    }).observe(canvas);
    addEventListener("theme", () => this.draw());
  }

  setNight(night) {
    const isNew = night.index !== this.#night?.index || night.duration !== this.#night.duration;
    this.#night = night;
    if (!isNew) return this.draw();
    this.#data = null;
    this.#show(0, Infinity);
  }

  /** Shows where the page of traces is, and follows it when zoomed in. */
  setPage(start, end) {
    this.#page = [start, end];
    const length = this.range[1] - this.range[0];
    if (this.#night && (end < this.range[0] || start > this.range[1])) this.#show(start - length / 2, length);
    else this.#drawCursors();
  }

  zoom(factor) {
    const length = (this.range[1] - this.range[0]) * factor;
    this.#show((this.#page[0] + this.#page[1] - length) / 2, length);
  }

  #show(start, length) {
    const whole = Math.max(this.#night.duration, 1);
    length = Math.min(Math.max(length, SHORTEST_S), whole);
    start = Math.min(Math.max(start, 0), whole - length);
    this.range = [start, start + length];
    this.draw();
    this.fetch();
  }

  async #fetch() {
    clearTimeout(this.#timer);
    if (!this.#night || !this.width) return;
    const [night, [start, end]] = [this.#night.index, this.range];
    const columns = Math.min(Math.round((this.width - this.#left) * Math.min(devicePixelRatio, 1.5)), 4000);
    try {
      const data = await (await get("overview", { night, start, end, columns: Math.max(columns, 1) })).json();
      if (night !== this.#night.index) return;
      data.sides = Object.entries(data.sides).map(([side, text]) => decodeSide(side, text, data.bins));
      this.#data = data;
      this.draw();
      this.onProgress(data.done);
      if (data.done < 1) this.#timer = setTimeout(this.fetch, data.end - data.start > 7200 ? 800 : 200);
    } catch (error) {
      this.onProgress(0, error);
    }
  }

  /** The labels are as wide as those of the traces. */
  get #left() {
    return this.width < 600 ? 68 : 124;
  }

  #x(time) {
    return this.#left + ((time - this.range[0]) / (this.range[1] - this.range[0])) * (this.width - this.#left);
  }

  #timeAt({ clientX }) {
    const share = (clientX - this.canvas.getBoundingClientRect().left - this.#left) / (this.width - this.#left);
    return this.range[0] + Math.min(Math.max(share, 0), 1) * (this.range[1] - this.range[0]);
  }

  #point(time) {
    this.#pointer = time;
    this.#drawCursors();
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!this.#night || !width) return;
    this.width = width;
    for (const canvas of [this.canvas, this.#backdrop]) Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const ctx = (this.ctx = this.#backdrop.getContext("2d"));
    ctx.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(ctx, { font: `11px ${styled("font")}`, textBaseline: "middle" });

    const sides = this.#data?.sides ?? [];
    const bottom = height - AXIS_PX;
    const each = (bottom - LANE_PX) / (2 + Math.max(sides.length, 1));
    const row = (index) => ({ top: LANE_PX + index * each, height: each - 2 });
    const [scoreRow, amplitudeRow] = [row(0), row(1 + Math.max(sides.length, 1))];
    const narrow = width < 600;
    this.#label(scoreRow, "Score", "ink");
    sides.forEach(({ side }, index) => {
      const [name, short, colour] = SIDES[side];
      this.#label(row(1 + index), narrow || (side === "other" && sides.length === 1) ? short : name, colour, ["24 Hz", "0"]);
    });
    this.#label(amplitudeRow, narrow ? "Amp." : "Amplitude", "ink", [`${AMPLITUDES_UV[1]} µV`, AMPLITUDES_UV[0]]);

    ctx.save();
    ctx.beginPath();
    ctx.rect(this.#left, 0, width, height);
    ctx.clip();
    for (const [start, end] of this.#data?.blind ?? []) this.#fill(start, end, scoreRow, "blind-band", 0.5);
    this.#drawItems(scoreRow);
    if (this.#data) {
      this.#drawScore(scoreRow);
      sides.forEach((side, index) => this.#drawSpectrogram(side, row(1 + index)));
      sides.forEach((side) => this.#drawAmplitude(side, amplitudeRow));
    }
    this.#drawAxis(bottom);
    ctx.restore();
    this.#drawCursors();
  }

  #label({ top, height }, text, colour, ends = []) {
    const { ctx } = this;
    Object.assign(ctx, { fillStyle: styled(colour), font: `600 12px ${styled("font")}`, textAlign: "left" });
    ctx.fillText(text, this.#left < 100 ? 4 : 10, top + height / 2 + (this.#left < 100 && ends.length ? 3 : 0));
    Object.assign(ctx, { fillStyle: styled("quiet"), font: `9px ${styled("font")}`, textAlign: "right" });
    ends.forEach((end, index) => ctx.fillText(end, this.#left - 4, index ? top + height - 4 : top + 5));
    ctx.strokeStyle = styled("grid");
    ctx.strokeRect(this.#left + 0.5, Math.round(top) + 0.5, this.width, Math.round(height));
  }

  #fill(start, end, { top, height }, colour, leastWidth = 2) {
    this.ctx.fillStyle = styled(colour);
    this.ctx.fillRect(this.#x(start), top, Math.max(this.#x(end) - this.#x(start), leastWidth), height);
  }

  /** Bands behind the score, and above it a lane with a solid tick for each, and what was looked through. */
  #drawItems(row) {
    for (const [start, end] of this.#night.looked) this.#fill(start, end, { top: 0, height: 3 }, "looked");
    const ticks = { seizure: "real", open: "warning", false: "edge", pause: "ecg" };
    for (const item of this.#night.items.filter(({ kind }) => kind !== "near miss")) {
      const band = item.kind === "pause" ? "pause" : BAND_OF[item.review];
      this.#fill(item.onset, item.end, row, `${band}-band`);
      this.#fill(item.onset, item.end, { top: 4, height: LANE_PX - 4 }, ticks[band], 3);
    }
  }

  #columnX(index) {
    const { start, end, scores } = this.#data;
    return this.#x(start + ((end - start) * index) / scores.length);
  }

  #drawScore({ top, height }) {
    const { ctx } = this;
    const y = (margin) => top + height * (1 - Math.min(Math.max((margin - SCORES[0]) / (SCORES[1] - SCORES[0]), 0.02), 1));
    const { scores } = this.#data;
    ctx.beginPath();
    scores.forEach((margin, index) => {
      if (margin === null) return;
      if ((scores[index - 1] ?? null) === null) ctx.moveTo(this.#columnX(index), y(margin));
      ctx.lineTo(this.#columnX(index + 0.5), y(margin));
    });
    Object.assign(ctx, { strokeStyle: styled("ink"), lineWidth: 1, lineJoin: "round" });
    ctx.stroke();
    ctx.fillStyle = styled("quiet");
    for (let left = this.#left; left < this.width; left += 8) ctx.fillRect(left, Math.round(y(0)), 4, 1);
  }

  #drawSpectrogram({ picture }, { top, height }) {
    this.ctx.drawImage(picture, this.#columnX(0), top, this.#columnX(picture.width) - this.#columnX(0), height);
  }

  /** From each column's least amplitude to its greatest. The sides lie over each other, so that a difference shows. */
  #drawAmplitude({ side, amplitudes }, { top, height }) {
    const { ctx } = this;
    const [low, high] = AMPLITUDES_UV.map((microvolts) => 20 * Math.log10(microvolts));
    const y = (code) => top + height * (1 - Math.min(Math.max((decibels(code) - low) / (high - low), 0.03), 0.97));
    const width = this.#columnX(1) - this.#columnX(0);
    ctx.beginPath();
    amplitudes.forEach(([least, most], index) => {
      if (most < 2) return;
      // Each column reaches to the one before it, so that a steady amplitude is a line.
      const before = amplitudes[index - 1]?.[1] >= 2 ? amplitudes[index - 1] : [least, most];
      const [from, to] = [y(Math.max(most, before[0])), y(Math.min(least, before[1]))];
      ctx.rect(this.#columnX(index), from - 0.7, width, to - from + 1.4);
    });
    Object.assign(ctx, { fillStyle: styled(SIDES[side][2]), globalAlpha: 0.65 });
    ctx.fill();
    ctx.globalAlpha = 1;
  }

  #drawAxis(top) {
    const { ctx } = this;
    const [start, end] = this.range;
    Object.assign(ctx, { font: `11px ${styled("font")}`, textAlign: "left", fillStyle: styled("quiet") });
    for (const [time, text] of timeTicks(start, end, this.width - this.#left, (time) => originAt(this.#night, time))) {
      ctx.fillRect(this.#x(time), top - 2, 1, 7);
      ctx.fillText(text, this.#x(time) + 3, top + 8);
    }
    for (const [time] of this.#night.files.slice(1)) ctx.fillRect(this.#x(time), 0, 1, LANE_PX);
  }

  #drawCursors() {
    if (!this.#night || !this.width) return;
    const ctx = (this.ctx = this.canvas.getContext("2d"));
    const [width, height] = [this.canvas.width / devicePixelRatio, this.canvas.height / devicePixelRatio];
    const bottom = height - AXIS_PX;
    ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    ctx.clearRect(0, 0, width, height);
    ctx.drawImage(this.#backdrop, 0, 0, width, height);
    Object.assign(ctx, { font: `11px ${styled("font")}`, textBaseline: "middle" });
    const [left, right] = this.#page.map((time) => Math.max(this.#x(time), this.#left));
    const box = [left - 1, 1, Math.max(right - left, 1) + 2, bottom - 2];
    for (const [colour, lineWidth] of [["paper", 3], ["ink", 1.2]]) Object.assign(ctx, { strokeStyle: styled(colour), lineWidth }).strokeRect(...box);
    if (this.#pointer === null) return;
    ctx.globalAlpha = 0.4;
    const from = this.#dragFrom ?? this.#pointer;
    this.#fill(Math.min(from, this.#pointer), Math.max(from, this.#pointer), { top: 0, height: bottom }, "quiet", 1);
    ctx.globalAlpha = 1;
    const text = clock.text(this.#pointer, originAt(this.#night, this.#pointer));
    const length = ctx.measureText(text).width + 8;
    const x = Math.min(Math.max(this.#x(this.#pointer) - length / 2, this.#left), width - length);
    Object.assign(ctx, { fillStyle: styled("ink") }).fillRect(x, bottom, length, AXIS_PX);
    Object.assign(ctx, { fillStyle: styled("paper") }).fillText(text, x + 4, bottom + 8);
  }
}

/** Each column has `bins` bytes of spectrum, and then its least and its greatest amplitude. */
function decodeSide(side, base64, bins) {
  const codes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const columns = codes.length / (bins + 2);
  const image = new ImageData(columns, bins);
  const amplitudes = Array.from({ length: columns }, (_, column) => {
    const first = column * (bins + 2);
    for (let bin = 0; bin < bins; bin++) image.data.set(PALETTE[codes[first + bin]], 4 * ((bins - 1 - bin) * columns + column));
    return codes.subarray(first + bins, first + bins + 2);
  });
  const picture = Object.assign(document.createElement("canvas"), { width: columns, height: bins });
  picture.getContext("2d").putImageData(image, 0, 0);
  return { side, picture, amplitudes };
}
