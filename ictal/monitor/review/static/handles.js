// The onset and the end of a seizure, as lines over the traces that can be dragged.

import { element } from "../static/common.js";

const EDGES = ["onset", "end"];
const SHORTEST_S = 0.5;

export class Handles {
  #span = null;
  #page = [0, 0];
  #dragged = null;
  #pointerX = null;

  /** They lie over `area`. `label(time)` gives a time's text, and `onMove(edge, time)` hears where one was dragged to. */
  constructor(area, { label, onMove }) {
    Object.assign(this, { area, label, onMove });
    this.nodes = EDGES.map((edge, index) => this.#make(edge, index));
    area.append(...this.nodes);
    area.addEventListener("pointermove", ({ clientX }) => (this.#pointerX = clientX));
    area.addEventListener("pointerleave", () => (this.#pointerX = null));
  }

  /** The time under the pointer, or null if that is not over the traces. */
  get pointed() {
    return this.#pointerX === null ? null : this.#timeAt(this.#pointerX);
  }

  /** `span` is an onset and an end, either of which may be null; or null for no handles. */
  setSpan(span, names = EDGES) {
    this.names = names;
    if (this.#dragged === null) this.#span = span && [...span];
    this.#place();
  }

  /** Says which times are drawn. The arrow keys turn the page in the middle of a drag, too. */
  setPage(start, end) {
    this.#page = [start, end];
    if (this.#dragged !== null && this.#pointerX !== null) this.#follow(this.#pointerX);
    this.#place();
  }

  #make(edge, index) {
    const node = element("div", { id: `${edge}-handle`, className: `handle ${edge}`, hidden: true, title: `Drag to move the ${edge}` }, element("b"));
    let grip = null;
    node.onclick = (event) => event.stopPropagation();
    node.onpointerdown = (event) => {
      event.preventDefault();
      const { left, width } = node.getBoundingClientRect();
      grip = { x: event.clientX, offset: event.clientX - left - width / 2, span: [...this.#span], moved: false };
      this.#dragged = index;
      node.setPointerCapture(event.pointerId);
    };
    node.onpointermove = ({ clientX }) => {
      if (grip && (grip.moved ||= Math.abs(clientX - grip.x) > 2)) this.#follow(clientX - grip.offset);
    };
    node.onlostpointercapture = node.onpointercancel = () => {
      if (grip) [this.#span, this.#dragged, grip] = [grip.span, null, null];
      this.#place();
    };
    node.onpointerup = () => {
      const moved = grip && this.#span[index] !== grip.span[index];
      [this.#dragged, grip] = [null, null];
      if (moved) this.onMove(index, this.#span[index]);
    };
    return node;
  }

  #timeAt(clientX) {
    const { left, width } = this.area.getBoundingClientRect();
    return this.#page[0] + Math.min(Math.max((clientX - left) / width, 0), 1) * (this.#page[1] - this.#page[0]);
  }

  #follow(clientX) {
    const [time, other] = [Math.max(this.#timeAt(clientX), 0), this.#span[1 - this.#dragged]];
    const limit = this.#dragged ? Math.max(time, (other ?? 0) + SHORTEST_S) : Math.min(time, (other ?? Infinity) - SHORTEST_S);
    this.#span[this.#dragged] = limit;
    this.#place();
  }

  #place() {
    const [start, end] = this.#page;
    this.nodes.forEach((node, index) => {
      const time = this.#span?.[index] ?? null;
      node.hidden = index !== this.#dragged && (time === null || time < start || time > end);
      if (node.hidden) return;
      node.style.left = `${(100 * (time - start)) / (end - start)}%`;
      node.firstChild.textContent = `${this.names[index]} ${this.label(time)}`;
    });
  }
}
