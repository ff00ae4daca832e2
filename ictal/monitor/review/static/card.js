// The card of the item that the verdicts are about: what it is, why it fired, and the fields for its times and note.

import { $, element, oneAtATime, setText } from "../static/common.js";
import { get } from "../static/server.js";
import { showWhy } from "../static/why.js";
import { isOpen, keyOf, tagText, verdictOf } from "./queue.js";
import { lengthText, scoreText, timeText } from "./times.js";

const form = $("#times");
const fields = ["onset", "end", "note"].map((name) => form.elements[name]);
/** A field's default value is what has been saved. */
const isEdited = (field) => field.value !== field.defaultValue;

function titleOf(item) {
  if (item.kind === "near miss") return `High score of ${scoreText(item.score)}`;
  return `${item.kind === "pause" ? "Heart pause" : item.detected ? "Alarm" : "Seizure"} of ${lengthText(item.end - item.onset)}`;
}

export class Card {
  /** Whether the fields hold something that could not be saved. It stays until it is corrected or dropped. */
  refused = false;
  #item = null;
  #night = null;
  #explained = "";

  /** `onTyped(texts)` gets the `onset`, `end` and `note`, as far as they were changed, when the reader leaves them. */
  constructor({ onTyped }) {
    this.explain = oneAtATime(() => this.#explain());
    form.addEventListener("focusout", ({ target, relatedTarget }) => {
      if (fields.includes(relatedTarget)) return; // So that both times can be typed anew.
      // A reader who turns to another window, such as the video's, may be in the middle of a time.
      const finished = document.activeElement === target ? [form.elements.note] : fields;
      const edited = finished.filter((field) => isEdited(field) && (field.value.trim() || field.name === "note"));
      this.refused = false;
      if (edited.length) onTyped(Object.fromEntries(edited.map(({ name, value }) => [name, value])));
    });
    form.onsubmit = (event) => {
      event.preventDefault();
      document.activeElement.blur();
    };
  }

  show(item, night, { hint, canJudge, hasNext }) {
    const isSame = keyOf(item) === keyOf(this.#item);
    [this.#item, this.#night] = [item, night];
    this.refused &&= isSame;
    $("#title").replaceChildren(item ? titleOf(item) : "No alarm is chosen", element("small", {}, item?.when ?? ""));
    Object.assign($("#verdict"), { className: `tag ${item?.review}`, textContent: item ? tagText(item) : "" });
    setText("#hint", hint);
    for (const button of $("#verdicts").querySelectorAll("[value]")) {
      Object.assign(button, { disabled: !canJudge, ariaPressed: Boolean(item) && verdictOf(item) === button.value });
    }
    $("#next").disabled = !hasNext;
    $("#unmark").disabled = !item || isOpen(item);
    form.hidden = !item || item.kind === "pause";
    if (item) this.#fill([timeText(night, item.onset), timeText(night, item.end), item.note], isSame);
    this.explain();
  }

  /** Puts the caret in the first field that was changed. */
  focus() {
    (fields.find(isEdited) ?? fields[0]).focus();
  }

  dropTyped() {
    this.refused = false;
    form.reset();
  }

  /** What is being typed stays, unless the card has moved on to another item. */
  #fill(saved, isSame) {
    const isTyping = isSame && (this.refused || fields.includes(document.activeElement));
    fields.forEach((field, index) => {
      const stays = isTyping && isEdited(field) && (field === document.activeElement || field.defaultValue === saved[index]);
      field.defaultValue = saved[index];
      if (!stays) field.value = saved[index];
    });
  }

  /** If ictal does not answer, the words about the alarm before must not stay. */
  async #explain() {
    const [item, night] = [this.#item, this.#night];
    const wanted = item?.detected ? JSON.stringify([keyOf(item), item.end, item.detected]) : "";
    if (wanted === this.#explained) return;
    const alarm = wanted && (await get("alarm", { night: item.night, start: item.onset, end: item.end }).then((answer) => answer.json(), console.warn));
    const moved = wanted && Math.abs(item.detected[0] - item.onset) + Math.abs(item.detected[1] - item.end) > 0.1;
    const own = moved ? `The detector had ${item.detected.map((time) => timeText(night, time)).join(" to ")}. ` : "";
    setText("#detected", own + (alarm?.text ?? ""));
    showWhy($("#why"), alarm || {});
    this.#explained = alarm === undefined ? null : wanted;
  }
}
