// The review page: it goes through the queue, and sends the reader's marks.

import { $, element, isShortcut, oneAtATime, setText, settings } from "../static/common.js";
import { get, inEveryCall, post, showToken } from "../static/server.js";
import { Paper } from "../static/paper.js";
import { Card } from "./card.js";
import { Handles } from "./handles.js";
import { BAND_OF, Overview } from "./overview.js";
import { Queue, byLength, describe, fileAt, isOpen, keyOf, verdictOf } from "./queue.js";
import { Stretch } from "./stretch.js";
import { parseTime, timeText } from "./times.js";

const STATUS_EVERY_MS = 1500;
/** Reading a large archive takes long. */
const READING_MS = 3_600_000;
const NO_ANSWER = "ictal does not answer. Marks that showed as saved are safe; start `ictal review` again to go on.";

/** The night whose signal is shown, and the item in it that the verdicts are about. */
let night = null;
let current = null;
/** The pages that were drawn one after another, without a jump. */
let pagedThrough = null;
let signalProblem = "";

const queue = new Queue({ onItem: (item) => inTurn(() => open(item)), onNight: (index) => inTurn(() => openNight(index)), onChange: show });
const card = new Card({ onTyped: saveTyped });
const stretch = new Stretch({ onChange: show });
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
const handles = new Handles(paper.eeg.window, { label: (time) => timeText(night, time), onMove: moveEdge });

// Taking turns. Whatever marks an item or moves to another waits for what was asked before it, so each of several
// quick keys gets the alarm that it was meant for, and an older state of a night never replaces a newer one.

let lastTurn = Promise.resolve();
let refusals = 0;

function afterOthers(task) {
  const done = lastTurn.then(task);
  lastTurn = done.catch(console.warn);
  return done;
}

/** For the reader's actions. If one is refused, those behind it would hit the wrong item and hide why, so they lapse. */
function inTurn(action, problem = $("#refused")) {
  if (card.refused) return card.focus();
  const known = refusals;
  afterOthers(async () => {
    if (refusals !== known) return;
    try {
      await action();
      setText(problem, "");
    } catch (error) {
      refusals += 1;
      console.warn(error);
      const reason = error.status || error.name === "Error" ? error.message : "ictal does not answer";
      setText(problem, `Not saved: ${reason}${card.refused ? ". Esc drops what you typed." : ""}`);
      problem.scrollIntoView({ block: "nearest" });
      showPaper();
    }
  });
}

// Going from one thing to the next.

function enter(index) {
  if (night?.index !== index) {
    signalProblem = "";
    stretch.close();
    paper.refitGain();
  }
  night = queue.nights[index];
  paper.now = night.duration; // Whoever calls this turns the page, or has the same one drawn again.
  overview.setNight(night);
}

function open(item) {
  current = queue.latest(item);
  stretch.close();
  enter(item.night);
  queue.tab = item.kind === "near miss" ? "misses" : "alarms";
  history.replaceState(null, "", `#${encodeURIComponent(keyOf(current))}`);
  // A high score is seen at its peak, if that is too long after the rise for one page.
  arriveAt(item.kind === "near miss" ? Math.max(item.onset, item.raised - 0.7 * paper.seconds) : current.onset);
}

function openNight(index) {
  current = null;
  enter(index);
  arriveAt(0);
}

function arriveAt(time) {
  paper.showTime(time);
  show();
  askStatus();
  scrollTo({ top: 0 }); // On a phone, the list is below the traces.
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

/** A click on the traces sets the next edge of the seizure that is being added, or else picks the one under it. */
function pick(time) {
  if (stretch.kind === "seizure") return stretch.pick(Math.min(Math.max(time, 0), night.duration));
  const [item] = night.items.filter(({ kind, onset, end }) => kind === "finding" && onset <= time && time <= end).sort(byLength);
  if (item && !stretch.kind) inTurn(() => item.night === night.index && show((current = queue.latest(item))));
}

/** Takes in a night that the server has sent again. The current item becomes whatever now lies at its time. */
function receive(sent, span = current && [current.onset, current.end]) {
  queue.update(sent);
  if (sent.index !== night?.index) return;
  enter(sent.index);
  if (current?.kind !== "pause") current = span && queue.at(sent.index, span);
}

// Marks.

const isMarkable = (item) => Boolean(item) && item.kind !== "pause";
const canJudge = () => isMarkable(current) && !stretch.kind;

async function mark(item, fields) {
  const answer = await (await post("mark", { night: item.night, start: item.onset, end: item.end, ...fields })).json();
  accept(answer, keyOf(current) === keyOf(item) ? fields.corrected : undefined);
}

function accept(answer, span) {
  $("#undo").disabled = !answer.undoable;
  setText("#saving", "Saved; renewing the tables");
  receive(answer.night, span);
  show();
}

async function judge(verdict) {
  if (!canJudge() || (verdict === "unreviewed" && isOpen(current))) return;
  // A seizure that the detector missed stays in view, since its times are only a guess from the score.
  const stays = verdict === "unreviewed" || (current.kind === "near miss" && verdict !== "false");
  await mark(current, { verdict });
  if (!stays) next();
}

/** Gives an item other times or a new note. Whoever moves an alarm's onset or end takes it for a seizure. */
function amend(item, { corrected, note }) {
  return mark(item, { verdict: corrected && item.review !== "unsure" ? "real" : verdictOf(item), corrected, note });
}

/** Edge 0 is the onset, and 1 the end. */
function moveEdge(edge, time) {
  const shown = current;
  if (time === null) return;
  if (stretch.kind) return stretch.setEdge(edge, time);
  if (!isMarkable(shown)) return;
  inTurn(() => {
    const item = queue.latest(shown);
    return amend(item, { corrected: [item.onset, item.end].with(edge, time) });
  });
}

function saveTyped(typed) {
  const shown = current;
  if (!isMarkable(shown)) return;
  inTurn(async () => {
    const [item, own] = [queue.latest(shown), queue.nights[shown.night]];
    try {
      const onset = typed.onset ? parseTime(own, typed.onset, item.onset) : item.onset;
      const end = typed.end ? parseTime(own, typed.end, onset) : item.end;
      await amend(item, { corrected: typed.onset || typed.end ? [onset, end] : undefined, note: typed.note });
    } catch (error) {
      card.refused = keyOf(item) === keyOf(current);
      throw error;
    }
  });
}

async function undo() {
  if ($("#undo").disabled) return;
  const answer = await (await post("undo", {})).json();
  accept(answer);
  const item = answer.span && queue.at(answer.night.index, answer.span);
  if (item) open(item);
}

function saveStretch({ withdraw = false } = {}) {
  inTurn(async () => {
    if (!stretch.kind) return;
    const [start, end] = stretch.typed(paper.end);
    const [isSeizure, place] = [stretch.kind === "seizure", { night: night.index, start, end }];
    const answer = await (await (isSeizure ? post("mark", { ...place, verdict: "real" }) : post("looked", { ...place, withdraw }))).json();
    stretch.close();
    if (isSeizure) [current, queue.tab] = [null, "alarms"];
    accept(answer, isSeizure ? [start, end] : undefined);
  }, $("#stretch .problem"));
}

function cancel() {
  card.dropTyped();
  setText("#refused", "");
  stretch.close();
  document.activeElement.blur();
  show();
}

// Showing.

function show() {
  queue.show(current, night);
  if (!night) return;
  showRecording();
  card.show(current, night, { hint: hintFor(current), canJudge: canJudge(), hasNext: Boolean(queue.nextOpen(current)) });
  showPaper();
}

function showRecording() {
  if (!night) return;
  const name = night.files.length > 1 ? fileAt(night, paper.end - paper.seconds / 2) : night.name;
  $("#recording").replaceChildren(name, element("small", {}, describe(night)));
  $("#recording").title = name;
  setText("#signal-problem", night.problem || signalProblem);
}

function hintFor(item) {
  if (!queue.nextOpen(null) && !queue.unsearched) return "Nothing is left in the queue. Page through the recording, or press Ctrl-C in the terminal to finish.";
  if (!item) return "Turn the pages, or click the overview. Next goes back to the queue.";
  if (item.kind === "near miss" && isOpen(item)) return "No alarm was raised here. Is it a seizure that the detector missed?";
  if (item.review === "missed") return "Drag or type its onset and end, if they are not right.";
  const wasSeen = isOpen(item) && night.looked.some(([start, end]) => start <= item.onset && item.end <= end);
  return wasSeen ? "This is in a stretch that was looked through." : "";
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
  handles.setSpan(stretch.kind ? stretch.span : canMove ? [current.onset, current.end] : null, stretch.kind === "looked" ? ["from", "to"] : undefined);
}

function showProgress(share, error) {
  setText("#computing", error ? (error.status ? error.message : "") : share < 1 ? `Overview ${Math.floor(100 * share)} %` : "");
}

function foldOverview(folded = !$("#trends").hidden) {
  $("#trends").hidden = folded;
  setText("#fold", folded ? "▾" : "▴");
  settings.set("overview", folded ? "folded" : "shown");
}

// Keeping up with the server.

/** Hears of a recording that is missing, of tables that cannot be written, and of marks or a replay from elsewhere. */
const askStatus = oneAtATime(async () => {
  const { index } = night;
  try {
    const status = await (await get("status", { night: index, time: Math.max(paper.end - paper.seconds / 2, 0) })).json();
    showToken(true);
    setText("#problem", status.problem);
    setText("#saving", $("#undo").disabled ? "" : status.saving ? "Saved; renewing the tables" : "Saved");
    if (index !== night.index) return;
    if (status.signal !== signalProblem) {
      signalProblem = status.signal;
      showRecording();
      paper.redraw();
      overview.fetch();
    }
    const isBehind = () => queue.nights[index].version < status.version; // A mark's answer may bring it meanwhile.
    if (isBehind()) {
      await afterOthers(async () => isBehind() && show(receive(await (await get("night", { night: index })).json())));
      overview.fetch();
    }
    searchHighScores();
  } catch (error) {
    showToken(Boolean(error.status));
    setText("#problem", error.status ? error.message : NO_ANSWER);
    if (error.status === 409) location.reload(); // Another `ictal review` answers, whose recordings may differ.
  }
});

/** A few nights at a time, so that marks get their turn. After a failure, the next status has it go on. */
const searchHighScores = oneAtATime(async () => {
  while (queue.unsearched) {
    await afterOthers(async () => {
      const found = await (await get("near-misses", { night: queue.unsearched?.index ?? 0 }, READING_MS)).json();
      for (const sent of found) receive(sent);
      show();
    });
  }
});

// Controls.

const KEYS = {
  r: () => inTurn(() => judge("real")),
  f: () => inTurn(() => judge("false")),
  u: () => inTurn(() => judge("unsure")),
  delete: () => inTurn(() => judge("unreviewed")),
  backspace: () => KEYS.delete(),
  z: () => inTurn(undo),
  n: () => inTurn(next),
  j: () => inTurn(() => step(1)),
  k: () => inTurn(() => step(-1)),
  a: () => inTurn(() => stretch.open("seizure", night)),
  l: () => inTurn(() => stretch.open("looked", night, pagedThrough?.night === night.index ? pagedThrough.span : [paper.end - paper.seconds, paper.end])),
  o: () => current && paper.showTime(current.onset),
  e: () => current && paper.turnTo(current.end + 0.3 * paper.seconds),
  i: () => moveEdge(0, handles.pointed),
  x: () => moveEdge(1, handles.pointed),
  c: () => $("#times [name=note]").focus(),
  g: () => $("#go input").focus(),
  v: () => foldOverview(),
  "+": () => overview.zoom(0.25),
  "=": () => overview.zoom(0.25),
  "-": () => overview.zoom(4),
  "?": () => $("#keys").showModal(),
  escape: cancel,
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
for (const [id, key] of Object.entries(BUTTONS)) $(`#${id}`).onclick = () => night && KEYS[key]();
for (const button of $("#verdicts").querySelectorAll("[value]")) button.onclick = () => inTurn(() => judge(button.value));

const onSubmit = (form, action) =>
  ($(form).onsubmit = (event) => {
    event.preventDefault();
    action();
  });
onSubmit("#stretch", saveStretch);
$("#stretch").onreset = cancel;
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
  const whole = await (await get("queue", {}, READING_MS)).json();
  inEveryCall.review = whole.review;
  whole.nights.forEach((sent) => queue.update(sent));
  queue.problems = whole.problems;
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
  if (found && !current && !stretch.kind && untouched === paper.end) open(found);
}

begin().catch((error) => setText("#problem", error.status ? error.message : `${NO_ANSWER} (${error.message})`));
