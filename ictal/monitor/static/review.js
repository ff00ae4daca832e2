// The list of events, the one that is open, and the marks that the watcher gives.

import { $, clock, element, get, oneAtATime, post, setText } from "./common.js";
import { setMarks, showTime } from "./signals.js";

const MARKS = { real: "real", false: "false alarm", missed: "your mark" };
const missed = $("#missed");
const fields = missed.elements;

let entries = [];
let openKey = null;
let nextField = "onset";
let begun = false;

const opened = () => entries.find((entry) => entry.key === openKey);
const isSeizure = (entry) => entry.kind === "alarm" || entry.kind === "missed";

function listItem(entry) {
  const tag = isSeizure(entry) ? [element("b", {}, MARKS[entry.mark] ?? "not reviewed")] : [];
  const parts = [element("time", {}, clock.text(entry.time)), element("span", {}, entry.title), ...tag];
  const button = element("button", { className: entry.kind, onclick: () => open(entry) }, ...parts);
  button.ariaCurrent = entry.key === openKey;
  return element("li", {}, button);
}

/** Drivers come strongest first, and each raised the score. */
function driverItem([{ input, value, effect }, meaning], _, [[strongest]]) {
  const name = element("span", {}, meaning, element("small", {}, `${input} = ${value.toPrecision(3)}`));
  const item = element("li", {}, name, element("b", {}, `+${effect.toFixed(1)}`));
  item.style.setProperty("--share", `${(100 * effect) / strongest.effect}%`);
  return item;
}

function showMarks() {
  const typed = missed.hidden ? [] : ["onset", "end"].filter((name) => fields[name].value);
  for (const name of ["onset", "end"]) fields[`${name}Clock`].value = fields[name].value && clock.text(fields[name].valueAsNumber);
  setMarks([
    ...entries.flatMap((entry) => entry.moments),
    ...typed.map((name) => [fields[name].valueAsNumber, `${name}?`]),
  ]);
}

function show() {
  const entry = opened();
  $("#events").replaceChildren(...entries.map(listItem));
  $("#review").hidden = !entry;
  showMarks();
  if (!entry) return;
  setText("#review-title", `${clock.text(entry.time)} ${isSeizure(entry) ? entry.title : ""}`);
  setText("#review-text", entry.text);
  $("#drivers").replaceChildren(...entry.drivers.map(driverItem));
  $("#why").hidden = !entry.drivers.length;
  $("#verdicts").hidden = entry.kind !== "alarm";
  $("#unmark").hidden = !entry.mark;
  for (const button of $("#verdicts").children) button.ariaPressed = button.value === entry.mark;
}

function open(entry) {
  missed.reset();
  openKey = entry.key;
  setText("#review .problem", "");
  show();
  showTime(entry.time);
  scrollTo({ top: 0 });
}

export const refreshEvents = oneAtATime(async () => {
  entries = await (await get("events")).json();
  show();
  if (document.body.dataset.state === "review" && !begun) begin();
});

/** A review begins at the first alarm that has no mark, or else at the first. */
function begin() {
  begun = true;
  const seizures = entries.filter(isSeizure).reverse();
  if (seizures.length) open(seizures.find((entry) => !entry.mark) ?? seizures[0]);
}

/** Sends a mark, and says in its panel why if it was not saved. */
async function save(panel, path, body) {
  const problem = await post(path, body).then(() => "", (error) => `Not saved: ${error.message}`);
  setText(`${panel} .problem`, problem);
  return !problem;
}

for (const button of $("#verdicts").children) {
  button.onclick = () => save("#review", "mark", { verdict: button.value, onset: opened().time });
}
$("#unmark").onclick = () => save("#review", "unmark", { kind: opened().kind, onset: opened().time });

$("#add-missed").onclick = () => {
  [openKey, nextField, missed.hidden] = [null, "onset", false];
  setText("#missed .problem", "");
  show();
  scrollTo({ top: 0 });
};
missed.oninput = showMarks;
missed.onreset = () => {
  missed.hidden = true;
  showMarks();
};
missed.onsubmit = async (event) => {
  event.preventDefault();
  const mark = { verdict: "missed", onset: fields.onset.valueAsNumber, end: fields.end.valueAsNumber };
  if (await save("#missed", "mark", mark)) missed.reset();
};
addEventListener("pick", ({ detail: time }) => {
  if (missed.hidden) return;
  fields[nextField].value = Math.max(time, 0).toFixed(1);
  nextField = nextField === "onset" ? "end" : "onset";
  showMarks();
});
addEventListener("live", () => {
  openKey = null;
  show();
});
