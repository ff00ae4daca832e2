// The list of events, the one that is open, and the marks that the watcher gives.

import { $, clock, element, oneAtATime, setText } from "./common.js";
import { get, post } from "./server.js";
import { showWhy } from "./why.js";

const MARKS = { real: "real", false: "false alarm", unsure: "unsure", missed: "your mark" };
const isSeizure = (entry) => entry.kind === "alarm" || entry.kind === "missed";

export class EventList {
  #entries = [];
  /** The run and the revision that the list should be of, and those that it is of. */
  #wanted = null;
  #loaded = null;
  #openKey = null;
  #nextField = "onset";
  #missed = $("#missed");
  #fields = this.#missed.elements;

  constructor(paper) {
    this.paper = paper;
    this.refresh = oneAtATime(async () => {
      const wanted = this.#wanted;
      if (wanted === this.#loaded) return;
      this.#entries = await (await get("events")).json();
      this.#loaded = wanted;
      this.#show();
    });
    for (const button of $("#verdicts").children) {
      button.onclick = () => this.#save("#review", "mark", { verdict: button.value, onset: this.#opened.time });
    }
    $("#unmark").onclick = () => this.#save("#review", "unmark", { kind: this.#opened.kind, onset: this.#opened.time });
    $("#add-missed").onclick = () => this.#beginMissed();
    this.#missed.oninput = () => this.#showMarks();
    this.#missed.onreset = () => {
      this.#missed.hidden = true;
      this.#showMarks();
    };
    this.#missed.onsubmit = async (event) => {
      event.preventDefault();
      const mark = { verdict: "missed", onset: this.#fields.onset.valueAsNumber, end: this.#fields.end.valueAsNumber };
      if (await this.#save("#missed", "mark", mark)) this.#missed.reset();
    };
  }

  get #opened() {
    return this.#entries.find((entry) => entry.key === this.#openKey);
  }

  /** Takes each status, so that a list that failed to come is asked for again. */
  follow({ run, revision }) {
    this.#wanted = `${run}/${revision}`;
    this.refresh();
  }

  /** Closes the open event. */
  close() {
    this.#openKey = null;
    this.#show();
  }

  /** Another run has begun, whose times are not those of the list. */
  forget() {
    this.#entries = [];
    this.#missed.reset();
    this.close();
  }

  /** A click on the traces, which sets one end of a missed seizure. */
  pick(time) {
    if (this.#missed.hidden) return;
    this.#fields[this.#nextField].value = Math.max(time, 0).toFixed(1);
    this.#nextField = this.#nextField === "onset" ? "end" : "onset";
    this.#showMarks();
  }

  #beginMissed() {
    this.#nextField = "onset";
    this.#missed.hidden = false;
    setText("#missed .problem", "");
    this.close();
    scrollTo({ top: 0 });
  }

  #open(entry) {
    this.#missed.reset();
    this.#openKey = entry.key;
    setText("#review .problem", "");
    this.#show();
    if (entry.time !== null) this.paper.showTime(entry.time); // What an earlier run left has no EEG here.
    scrollTo({ top: 0 });
  }

  #item(entry) {
    const tag = isSeizure(entry) ? [element("b", {}, MARKS[entry.mark] ?? "not reviewed")] : [];
    const parts = [element("time", {}, entry.when), element("span", {}, entry.title), ...tag];
    const button = element("button", { className: entry.kind, onclick: () => this.#open(entry) }, ...parts);
    button.ariaCurrent = entry.key === this.#openKey;
    return element("li", {}, button);
  }

  #show() {
    const entry = this.#opened;
    $("#events").replaceChildren(...this.#entries.map((each) => this.#item(each)));
    $("#review").hidden = !entry;
    this.#showMarks();
    if (!entry) return;
    setText("#review-title", `${entry.when} ${entry.title === entry.text ? "" : entry.title}`);
    setText("#review-text", entry.text);
    showWhy($("#why"), entry);
    $("#verdicts").hidden = entry.kind !== "alarm";
    $("#unmark").hidden = !entry.mark;
    for (const button of $("#verdicts").children) button.ariaPressed = button.value === entry.mark;
  }

  #showMarks() {
    const fields = this.#fields;
    const typed = this.#missed.hidden ? [] : ["onset", "end"].filter((name) => fields[name].value);
    for (const name of ["onset", "end"]) fields[`${name}Clock`].value = fields[name].value && clock.text(fields[name].valueAsNumber);
    const moments = [...this.#entries.flatMap((entry) => entry.moments), ...typed.map((name) => [fields[name].valueAsNumber, `${name}?`])];
    this.paper.marks = moments.map(([time, label]) => ({ time, label }));
    this.paper.redraw();
  }

  /** Sends a mark, and says in its panel why if it was not saved. */
  async #save(panel, path, body) {
    const problem = await post(path, body).then(() => "", (error) => `Not saved: ${error.message}`);
    setText(`${panel} .problem`, problem);
    return !problem;
  }
}
