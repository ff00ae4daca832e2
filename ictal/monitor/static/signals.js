// The EEG and the ECG: their controls, and whether they follow the present or show the past.

import { $, clock, element, get, oneAtATime, setText } from "./common.js";
import { PIXELS_PER_MM, SPARE_S, Strip } from "./strip.js";

const controls = $("#view").elements;
const picked = (time) => dispatchEvent(new CustomEvent("pick", { detail: time }));
const eeg = new Strip($("#eeg"), { up: -1, timeAxis: true, onPick: picked });
const ecg = new Strip($("#ecg"), { up: 1, timeAxis: false, onPick: picked });

let pageEnd = null; // null follows the present
let now = 0;
let marks = [];
let gainChosen = false;
let ecgGain = null;

const pageSeconds = () => Number(controls.seconds.value);

/** A frame is the length of its JSON header, the header, and then each row as float32. */
function decode(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const values = new Float32Array(buffer.slice(4 + length));
  [...frame.eeg, ...frame.ecg].forEach((row, index) => (row.values = values.subarray(index * frame.count, (index + 1) * frame.count)));
  frame.times = Array.from({ length: frame.count }, (_, index) => frame.start + index / frame.rate);
  return frame;
}

function offerMontages({ montages, montage }) {
  if (montages.join() === Array.from(controls.montage.options, (option) => option.value).join()) return;
  controls.montage.replaceChildren(...montages.map((name) => element("option", { selected: name === montage }, name)));
}

function drawEeg(frame, view) {
  const rowHeight = Math.max(($("#eeg-room").clientHeight - eeg.axisHeight - 1) / Strip.places(frame.rows).total, 16);
  if (!gainChosen) {
    // At first, neighbouring traces are some 100 µV apart, and the gain is at most the customary 7 µV/mm.
    const wanted = Math.max(7, (90 * PIXELS_PER_MM) / rowHeight);
    controls.gain.value = Array.from(controls.gain.options).find((option) => option.value >= wanted).value;
    gainChosen = true;
  }
  eeg.draw(frame, { ...view, rowHeight, gain: Number(controls.gain.value), marks });
}

function drawEcg(frame, view) {
  const rowHeight = 32;
  const peak = frame.rows[0].values.reduce((largest, value) => Math.max(largest, Math.abs(value) || 0), 50);
  const fitting = (peak * PIXELS_PER_MM) / (0.8 * rowHeight);
  if (!(fitting < 1.5 * ecgGain && fitting > ecgGain / 2)) ecgGain = fitting;
  ecg.draw(frame, { ...view, rowHeight, gain: ecgGain });
}

const redraw = oneAtATime(async () => {
  const [end, seconds] = [pageEnd, pageSeconds()];
  const { gain, ...query } = Object.fromEntries(new FormData($("#view")));
  const response = await get("signals", { ...query, seconds: seconds + SPARE_S, ...(end !== null && { end }) });
  const missing = response.status === 204;
  $("#eeg").hidden = missing;
  $("#no-signal").hidden = !missing;
  setText("#no-signal", now === 0 ? "No signal yet." : "No signal was kept from this time. Clips hold the minutes around each seizure.");
  if (missing) {
    $("#heart").hidden = true;
    return;
  }
  const frame = decode(await response.arrayBuffer());
  const view = { seconds, scroll: end === null };
  offerMontages(frame);
  $("#heart").hidden = !frame.ecg.length;
  if (!$("#heart").hidden) drawEcg({ ...frame, rows: frame.ecg }, view);
  setText("#heart-rate", frame.heart_rate?.toFixed(0) ?? "–");
  drawEeg({ ...frame, rows: frame.eeg }, view);
});

function turnTo(end) {
  pageEnd = end === null ? null : Math.max(Math.min(end, now), pageSeconds());
  $("#past").hidden = end === null;
  $("#forward").disabled = $("#live").disabled = end === null;
  setText("#past", `Not live: this is ${clock.text(pageEnd - pageSeconds())} to ${clock.text(pageEnd)}`);
  redraw();
}

/** Shows the page that begins a little before `time`. */
export const showTime = (time) => turnTo(time + 0.8 * pageSeconds());

export function showLive() {
  turnTo(null);
  dispatchEvent(new Event("live"));
}

export function setMarks(list) {
  marks = list;
  redraw();
}

export function followStatus(status) {
  const growing = pageEnd === null || pageEnd > now - 10; // the clean ECG comes some seconds late
  const moved = status.now !== now;
  now = status.now;
  if (growing && moved) redraw();
}

function stepGain(step) {
  controls.gain.selectedIndex = Math.min(Math.max(controls.gain.selectedIndex + step, 0), controls.gain.length - 1);
  redraw();
}

const turnBy = (pages) => turnTo((pageEnd ?? now) + pages * pageSeconds());
const KEYS = {
  ArrowLeft: () => turnBy(-1),
  ArrowRight: () => pageEnd !== null && turnBy(1),
  ArrowUp: () => stepGain(-1),
  ArrowDown: () => stepGain(1),
  Escape: showLive,
};

$("#back").onclick = KEYS.ArrowLeft;
$("#forward").onclick = KEYS.ArrowRight;
$("#live").onclick = showLive;
$("#view").onchange = () => turnTo(pageEnd);
addEventListener("keydown", (event) => {
  if (!(event.key in KEYS) || event.altKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  KEYS[event.key]();
});
$("#eeg-room").onscroll = redraw;
new ResizeObserver(redraw).observe($("#eeg-room"));
