// The form that adds a stretch of time: a seizure that was missed, or one that was looked through.

import { $, setText } from "../static/common.js";
import { parseTime, timeText } from "./times.js";

const form = $("#stretch");
const fields = [form.elements.start, form.elements.end];
const LOOKED = "“I have looked through this stretch, and marked every seizure in it.” Training takes the rest as free of seizures.";

export class Stretch {
  /** "seizure" or "looked" while the form is open, and else null. */
  kind = null;
  /** Its start and its end so far. Either may be null. */
  span = [null, null];
  #night = null;

  /** `onChange()` hears when `kind` or `span` have changed. */
  constructor({ onChange }) {
    this.onChange = onChange;
  }

  open(kind, night, span = [null, null]) {
    [this.kind, this.#night] = [kind, night];
    setText("#stretch .problem", "");
    span.forEach((time, edge) => this.setEdge(edge, time));
    if (kind === "looked") $("#stretch button").focus();
    else $("#signals").scrollIntoView({ block: "nearest" });
  }

  close() {
    if (form.contains(document.activeElement)) document.activeElement.blur();
    this.kind = null;
    this.#show();
  }

  /** Edge 0 is the start, and 1 the end. */
  setEdge(edge, time) {
    this.span = this.span.with(edge, time);
    fields[edge].value = time === null ? "" : timeText(this.#night, time);
    this.#show();
    this.onChange();
  }

  /** A click on the traces sets the next edge of a seizure. */
  pick(time) {
    const [onset, end] = this.span;
    if (onset !== null && time < onset && end === null) this.setEdge(1, onset);
    this.setEdge(onset === null || time < onset ? 0 : 1, time);
    if (!this.span.includes(null)) $("#stretch button").focus();
  }

  /** The span, with what was typed over it. A time of day is taken on the day of `near`. */
  typed(near) {
    const night = this.#night;
    const [start, end] = this.span.map((time, edge) => (time !== null && fields[edge].value === timeText(night, time) ? time : null));
    const from = start ?? parseTime(night, fields[0].value, near);
    return [from, end ?? parseTime(night, fields[1].value, from, { after: true })];
  }

  #show() {
    form.hidden = !this.kind;
    $("#withdraw").hidden = this.kind !== "looked";
    document.body.classList.toggle("picking", this.kind === "seizure");
    const seizure = this.span[0] === null ? "Click the traces where it begins, or type the time." : "Click where it ends, on this page or a later one, and save.";
    setText("#stretch-hint", this.kind === "looked" ? LOOKED : seizure);
  }
}
