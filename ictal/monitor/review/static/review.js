// The review page: it goes through the queue, and sends the reader's marks.

import { $, clock, element, isShortcut, oneAtATime, setText, settings } from "../static/common.js";
import { get, post } from "../static/server.js";
import { Paper } from "../static/paper.js";
import { showWhy } from "../static/why.js";
import { Handles } from "./handles.js";
import { BAND_OF, Overview } from "./overview.js";
import { Queue, byLength, describe, fileAt, isOpen, keyOf, tagText } from "./queue.js";
import { lengthText, originAt, parseTime, scoreText, timeText } from "./times.js";

const STATUS_EVERY_MS = 1500;
const NO_ANSWER = "ictal does not answer. Marks that showed as saved are safe; start `ictal review` again to go on.";
const times = $("#times").elements;
const stretch = $("#stretch").elements;

/** The night whose signal is shown, and the item in it that the verdicts are about. */
let night = null;
let current = null;
/** The pages that were drawn one after another, without a jump. */
let pagedThrough = null;
/** While the form for a stretch is open: its `kind`, "seizure" or "looked", and the `span` so far. */
let adding = null;
let signalProblem = "";

const queue = new Queue({ onItem: (item) => open(item), onNight: (index) => openNight(index), onChange: () => show() });
const overview = new Overview($("#trends"), { onPick: (time) => paper.turnTo(time + paper.seconds / 2), onProgress: showProgress });
const paper = new Paper($("#signals"), {
  leastRowPx: 13,
  query: () => night && { night: night.index },
  missing: () => (signalProblem ? "There is no signal from this time. The yellow line above says why." : "The recording has no signal at this time."),
  onPick: pick,
  onTurn: (start, end) => {
    overview.setPage(start, end);
    showRecording();
    placeMarks();
  },
  onDraw: (start, end) => {
    handles.setPage(start, end);
    const follows = pagedThrough?.night === night.index && start <= pagedThrough.span[1] + 0.01 && end >= pagedThrough.span[0] - 0.01;
    const [from, to] = follows ? pagedThrough.span : [start, end];
    pagedThrough = { night: night.index, span: [Math.max(Math.min(from, start), 0), Math.min(Math.max(to, end), night.duration)] };
    document.body.dataset.page = `${night.index}/${end}`;
  },
});
const handles = new Handles(paper.eeg, {
  label: (time) => timeText(night, time),
  onMove: (span) => (adding ? setAdding(span) : correct(span)),
});

// Going from one thing to the next.

function enter(index) {
  if (night?.index !== index) {
    [adding, signalProblem] = [null, ""];
    paper.refitGain();
  }
  night = queue.nights[index];
  paper.now = night.duration; // Whoever calls this turns the page, or has the same one drawn again.
  overview.setNight(night);
}

function open(item) {
  current = queue.nights[item.night].items.find((other) => keyOf(other) === keyOf(item)) ?? item;
  adding = null;
  enter(item.night);
  queue.tab = item.kind === "near miss" ? "misses" : "alarms";
  setText("#refused", "");
  // A high score is seen at its peak, if that is too long after the rise for one page.
  paper.showTime(item.kind === "near miss" ? Math.max(item.onset, item.raised - 0.7 * paper.seconds) : item.onset);
  history.replaceState(null, "", `#${encodeURIComponent(keyOf(item))}`);
  show();
  askStatus();
  scrollTo({ top: 0 }); // On a phone, the list is below the traces.
}

function openNight(index) {
  current = null;
  enter(index);
  paper.turnTo(0);
  scrollTo({ top: 0 });
  show();
  askStatus();
}

function next() {
  const item = queue.nextOpen(current);
  if (item) open(item);
}

function step(by) {
  const list = queue.tab === "misses" ? queue.misses : queue.alarms;
  const at = list.findIndex((item) => keyOf(item) === keyOf(current));
  const item = list[at < 0 ? 0 : at + by];
  if (item) open(item);
}

/** Takes in a night that the server has sent again. The current item becomes whatever now lies at its time. */
function receive(sent, span = current && [current.onset, current.end]) {
  queue.update(sent);
  if (sent.index !== night?.index) return;
  enter(sent.index);
  if (current?.kind !== "pause") current = span && queue.at(sent.index, span);
}

// Marks. They are sent one after another, so keys that are pressed quickly each get their own alarm.

let sending = Promise.resolve();

function inTurn(task, problemNode = $("#refused")) {
  sending = sending.then(task).then(
    () => setText(problemNode, ""),
    (error) => {
      setText(problemNode, `Not saved: ${error.status || error.name === "Error" ? error.message : "ictal does not answer"}`);
      problemNode.scrollIntoView({ block: "nearest" });
      showPaper();
    },
  );
  return sending;
}

/** The verdict that an item keeps when only its times or its note change. */
const keptVerdict = (item) => (item.review === "missed" ? "real" : item.review);

async function mark(item, fields) {
  const span = fields.corrected ?? [item.onset, item.end];
  const answer = await (await post("mark", { night: item.night, start: item.onset, end: item.end, ...fields })).json();
  const isShown = keyOf(current) === keyOf(item);
  accept(answer, isShown ? span : undefined);
  return isShown;
}

function accept(answer, span) {
  $("#undo").disabled = !answer.undoable;
  setText("#saving", "Saved; renewing the tables");
  receive(answer.night, span);
  show();
}

const canJudge = () => current && current.kind !== "pause" && !adding;

function judge(verdict) {
  inTurn(async () => {
    if (!canJudge()) return;
    // A seizure that the detector missed stays in view, since its times are only a guess from the score.
    const stays = current.kind === "near miss" && verdict !== "false";
    if ((await mark(current, { verdict })) && !stays && verdict !== "unreviewed") next();
  });
}

/** Whoever moves an alarm's onset or end takes it for a seizure. */
function correct(corrected, item = current) {
  if (!canJudge()) return;
  inTurn(() => mark(item, { verdict: item.review === "unsure" ? "unsure" : "real", corrected }));
}

function putAtPointer(edge) {
  if (handles.pointed === null) return;
  if (adding) setAdding(adding.span.with(edge, handles.pointed));
  else if (canJudge()) correct([current.onset, current.end].with(edge, handles.pointed));
}

/** Saves what was typed in the card, for the item that it showed then. */
function saveTyped() {
  const item = current;
  if (!canJudge()) return;
  const [typed, shown] = [[times.onset.value, times.end.value], [item.onset, item.end].map((time) => timeText(night, time))];
  const [own, note] = [night, times.note.value.trim()];
  const moved = typed.some((text, edge) => text !== shown[edge]);
  if (!moved && note === item.note) return;
  inTurn(() => {
    if (!moved) return mark(item, { verdict: keptVerdict(item), note });
    const onset = typed[0] === shown[0] ? item.onset : parseTime(own, typed[0], item.onset);
    const end = typed[1] === shown[1] ? item.end : parseTime(own, typed[1], onset);
    return mark(item, { verdict: item.review === "unsure" ? "unsure" : "real", corrected: [onset, end], note });
  });
}

function undo() {
  inTurn(async () => {
    if ($("#undo").disabled) return;
    const answer = await (await post("undo", {})).json();
    accept(answer);
    const item = answer.span && queue.at(answer.night.index, answer.span);
    if (item) open(item);
  });
}

// Adding a seizure, or a stretch that was looked through.

function beginAdding(kind) {
  if (!night) return;
  const seen = pagedThrough?.night === night.index ? pagedThrough.span : [paper.end - paper.seconds, paper.end];
  adding = { kind };
  setText("#stretch .problem", "");
  setAdding(kind === "looked" ? [...seen] : [null, null]);
  if (kind === "looked") $("#stretch button").focus();
  else $("#signals").scrollIntoView({ block: "nearest" });
}

function setAdding(span) {
  adding.span = span;
  [stretch.start.value, stretch.end.value] = span.map((time) => (time === null ? "" : timeText(night, time)));
  show();
}

/** A click on the traces sets the next edge of what is being added, or else picks the seizure under it. */
function pick(time) {
  time = Math.min(Math.max(time, 0), night.duration);
  if (adding?.kind === "seizure") {
    const [onset] = adding.span;
    setAdding(onset === null ? [time, adding.span[1]] : time < onset ? [time, adding.span[1] ?? onset] : [onset, time]);
    if (!adding.span.includes(null)) $("#stretch button").focus();
    return;
  }
  const [item] = night.items.filter(({ kind, onset, end }) => kind === "finding" && onset <= time && time <= end).sort(byLength);
  if (item && !adding) show((current = item));
}

function typedStretch() {
  const [start, end] = adding.span.map((time, edge) => (time !== null && stretch[edge].value === timeText(night, time) ? time : null));
  const from = start ?? parseTime(night, stretch.start.value, paper.end);
  return [from, end ?? parseTime(night, stretch.end.value, from, { after: true })];
}

function saveStretch({ withdraw = false } = {}) {
  inTurn(async () => {
    if (!adding) return;
    const [start, end] = typedStretch();
    const [isSeizure, place] = [adding.kind === "seizure", { night: night.index, start, end }];
    const answer = await (await (isSeizure ? post("mark", { ...place, verdict: "real" }) : post("looked", { ...place, withdraw }))).json();
    adding = null;
    document.activeElement.blur();
    if (isSeizure) [current, queue.tab] = [null, "alarms"];
    accept(answer, isSeizure ? [start, end] : undefined);
  }, $("#stretch .problem"));
}

function stopAdding() {
  adding = null;
  document.activeElement.blur();
  show();
}

// Showing.

function show() {
  queue.show(current, night);
  if (!night) return;
  showRecording();
  showCard();
  showAdding();
  showPaper();
}

function showRecording() {
  if (!night) return;
  const name = night.files.length > 1 ? fileAt(night, paper.end - paper.seconds / 2) : night.name;
  clock.origin = originAt(night, paper.end);
  $("#recording").replaceChildren(name, element("small", {}, describe(night)));
  $("#recording").title = name;
  setText("#signal-problem", night.problem || signalProblem);
}

function titleOf(item) {
  if (item.kind === "near miss") return `High score of ${scoreText(item.score)}`;
  return `${item.kind === "pause" ? "Heart pause" : item.detected ? "Alarm" : "Seizure"} of ${lengthText(item.end - item.onset)}`;
}

function hintFor(item) {
  const waiting = queue.nextOpen(null);
  if (!waiting && !queue.unsearched) return "Nothing is left in the queue. Page through the recording, or press Ctrl-C in the terminal to finish.";
  if (!item) return "Turn the pages, or click the overview. Next goes back to the queue.";
  if (item.kind === "near miss" && isOpen(item)) return "No alarm was raised here. Is it a seizure that the detector missed?";
  if (item.review === "missed") return "Drag or type its onset and end, if they are not right.";
  const wasSeen = isOpen(item) && night.looked.some(([start, end]) => start <= item.onset && item.end <= end);
  return wasSeen ? "This is in a stretch that was looked through." : "";
}

function showCard() {
  const item = current;
  $("#title").replaceChildren(item ? titleOf(item) : "No alarm is chosen", element("small", {}, item?.when ?? ""));
  Object.assign($("#verdict"), { className: `tag ${item?.review}`, textContent: item ? tagText(item) : "" });
  setText("#hint", hintFor(item));
  for (const button of $("#verdicts").querySelectorAll("[value]")) {
    Object.assign(button, { disabled: !canJudge(), ariaPressed: Boolean(item) && keptVerdict(item) === button.value });
  }
  $("#next").disabled = !queue.nextOpen(item);
  $("#times").hidden = !item || item.kind === "pause";
  $("#unmark").disabled = !item || isOpen(item);
  // What is being typed stays, unless the card has moved on to another item.
  const values = item ? { onset: timeText(night, item.onset), end: timeText(night, item.end), note: item.note } : {};
  const typing = document.activeElement.matches("#times input") && $("#times").dataset.item === keyOf(item);
  for (const [name, value] of Object.entries(values)) {
    const field = times[name];
    if (!typing || (document.activeElement !== field && field.dataset.saved !== value)) field.value = value;
    field.dataset.saved = value;
  }
  $("#times").dataset.item = keyOf(item);
  showDetails();
}

const showDetails = oneAtATime(async () => {
  const item = current;
  const wanted = item?.detected ? JSON.stringify([keyOf(item), item.end, item.detected]) : "";
  if (wanted === $("#detected").dataset.about) return;
  const alarm = wanted ? await (await get("alarm", { night: item.night, start: item.onset, end: item.end })).json() : {};
  const moved = wanted && Math.abs(item.detected[0] - item.onset) + Math.abs(item.detected[1] - item.end) > 0.1;
  const own = moved ? `The detector had ${item.detected.map((time) => timeText(queue.nights[item.night], time)).join(" to ")}. ` : "";
  setText("#detected", own + (alarm.text ?? ""));
  $("#detected").dataset.about = wanted;
  showWhy($("#why"), alarm);
});

function showAdding() {
  $("#stretch").hidden = !adding;
  $("#withdraw").hidden = adding?.kind !== "looked";
  document.body.classList.toggle("picking", adding?.kind === "seizure");
  const seizure = adding?.span[0] === null ? "Click the traces where it begins, or type the time." : "Click where it ends, on this page or a later one, and save.";
  const looked = "“I have looked through this stretch, and marked every seizure in it.” Training takes the rest as free of seizures.";
  setText("#stretch-hint", adding?.kind === "looked" ? looked : seizure);
}

/** Gives the traces what lies near their page, which of a thousand alarms is a few. */
function placeMarks() {
  if (!night) return;
  const isNear = (from, to = from) => from < paper.end + 60 && to > paper.end - 120;
  const items = night.items.filter((item) => (item.kind !== "near miss" || item === current) && (isNear(item.onset, item.end) || isNear(item.raised)));
  const bandOf = (item) => (item.kind === "pause" ? "pause" : item.kind === "near miss" ? "miss" : `faint-${BAND_OF[item.review]}`);
  paper.bands = items.map((item) => ({ start: item.onset, end: item.end, style: bandOf(item) }));
  paper.marks = [
    ...items.filter((item) => item.raised !== null).map((item) => ({ time: item.raised, label: item.kind === "finding" ? "alarm" : "highest score" })),
    ...items.filter((item) => item.kind === "pause").map((item) => ({ time: item.onset, label: "last beat" })),
    ...night.files.slice(1).map(([time, name]) => ({ time, label: name.split(/[\\/]/).at(-1) })),
    ...(night.notes ?? []).map(([time, note]) => ({ time, label: note.slice(0, 40) })),
  ].filter(({ time }) => isNear(time));
}

function showPaper() {
  placeMarks();
  paper.redraw();
  const canMove = canJudge() && current.review !== "false";
  handles.setSpan(adding ? adding.span : canMove ? [current.onset, current.end] : null, adding?.kind === "looked" ? ["from", "to"] : undefined);
}

function showProgress(share, error) {
  setText("#computing", error ? (error.status ? error.message : "") : share < 1 ? `Overview ${Math.floor(100 * share)} %` : "");
}

/** Hears of a recording that is missing, of tables that cannot be written, and of marks or a replay from elsewhere. */
const askStatus = oneAtATime(async () => {
  if (!night) return;
  const { index } = night;
  try {
    const status = await (await get("status", { night: index, time: Math.max(paper.end - paper.seconds / 2, 0) })).json();
    setText("#problem", status.problem);
    setText("#saving", status.saving && !$("#undo").disabled ? "Saved; renewing the tables" : $("#undo").disabled ? "" : "Saved");
    if (index !== night.index) return;
    if (status.signal !== signalProblem) {
      signalProblem = status.signal;
      showRecording();
      paper.redraw();
      overview.fetch();
    }
    if (status.version !== night.version) {
      await (sending = sending.then(async () => receive(await (await get("night", { night: index })).json())).catch(console.warn));
      show();
      overview.fetch();
      searchHighScores();
    }
  } catch (error) {
    setText("#problem", error.status ? error.message : NO_ANSWER);
  }
});

const searchHighScores = oneAtATime(async () => {
  do {
    // In turn with the marks, so that an older state of a night never replaces a newer one.
    await (sending = sending.then(async () => {
      const found = await (await get("near-misses")).json();
      queue.unsearched = found.left;
      found.nights.forEach((sent) => receive(sent));
    }).catch(() => (queue.unsearched = 0)));
    show();
  } while (queue.unsearched);
});

function foldOverview(folded = !$("#trends").hidden) {
  $("#trends").hidden = folded;
  setText("#fold", folded ? "▾" : "▴");
  settings.set("overview", folded ? "folded" : "shown");
}

// Controls.

const KEYS = {
  r: () => judge("real"),
  f: () => judge("false"),
  u: () => judge("unsure"),
  delete: () => current && !isOpen(current) && judge("unreviewed"),
  backspace: () => KEYS.delete(),
  z: undo,
  n: () => inTurn(next),
  j: () => step(1),
  k: () => step(-1),
  o: () => current && paper.showTime(current.onset),
  e: () => current && paper.turnTo(current.end + 0.3 * paper.seconds),
  i: () => putAtPointer(0),
  x: () => putAtPointer(1),
  c: () => times.note.focus(),
  a: () => beginAdding("seizure"),
  l: () => beginAdding("looked"),
  g: () => $("#go input").focus(),
  v: () => foldOverview(),
  "+": () => overview.zoom(0.25),
  "=": () => overview.zoom(0.25),
  "-": () => overview.zoom(4),
  "?": () => $("#keys").showModal(),
  escape: () => {
    $("#times").dataset.item = ""; // so that what was typed is dropped
    showCard();
    stopAdding();
  },
};
/** A key that is held down must not give a row of alarms one verdict. */
const REPEATING = "jk";

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input");
  if (!night || $("#keys").open || !(isUndo || (isShortcut(event) && Object.hasOwn(KEYS, key)))) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(key)) KEYS[key]();
});

const BUTTONS = { next: "n", undo: "z", unmark: "delete", "to-onset": "o", "to-end": "e", "add-seizure": "a", "add-looked": "l", fold: "v", "zoom-in": "+", "zoom-out": "-", "show-keys": "?" };
for (const [id, key] of Object.entries(BUTTONS)) $(`#${id}`).onclick = KEYS[key];
for (const button of $("#verdicts").querySelectorAll("[value]")) button.onclick = () => judge(button.value);

const onSubmit = (form, action) =>
  ($(form).onsubmit = (event) => {
    event.preventDefault();
    action();
  });
// Going from the onset's field to the end's saves nothing yet, so that both can be typed anew.
$("#times").addEventListener("focusout", ({ relatedTarget }) => !relatedTarget?.matches("#times input") && saveTyped());
onSubmit("#times", () => document.activeElement.blur());
onSubmit("#stretch", saveStretch);
$("#stretch").onreset = stopAdding;
$("#withdraw").onclick = () => saveStretch({ withdraw: true });
$("#go input").oninput = ({ target }) => target.setCustomValidity("");
onSubmit("#go", () => {
  const field = $("#go input");
  try {
    const time = parseTime(night, field.value, paper.end);
    if (time < -1 || time > night.duration + 1) throw new Error(`This recording goes from ${timeText(night, 0)} to ${timeText(night, night.duration)}`);
    paper.showTime(time);
    field.value = "";
    field.blur();
  } catch (error) {
    field.setCustomValidity(error.message);
    field.reportValidity();
  }
});

/** A review begins where the page was before a reload, or else at the first thing that is not reviewed. */
async function begin() {
  foldOverview(settings.get("overview") === "folded");
  const whole = await (await get("queue", {}, 3_600_000)).json(); // A large archive takes long to read.
  whole.nights.forEach((sent) => queue.update(sent));
  Object.assign(queue, { problems: whole.problems, unsearched: whole.nights.length });
  document.title = `${whole.title} · ictal review`;
  $("#undo").disabled = !whole.undoable;
  const before = decodeURIComponent(location.hash.slice(1));
  const first = () => [...queue.alarms, ...queue.misses].find((item) => keyOf(item) === before) ?? queue.nextOpen(null);
  if (first()) open(first());
  else openNight(0);
  const untouched = !current && paper.end;
  setInterval(askStatus, STATUS_EVERY_MS);
  await searchHighScores();
  const found = first() ?? queue.alarms[0];
  if (found && !current && !adding && untouched === paper.end) open(found);
}

begin().catch((error) => setText("#problem", `${NO_ANSWER} (${error.message})`));
