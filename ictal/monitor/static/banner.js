// A bed's state in large letters, with what stands until someone acknowledges or ends it.

import { duration, element, setText } from "./common.js";

const STATES = {
  warming: ["◔", "Warming up", "idle"],
  watching: ["✓", "Watching", "well"],
  seizure: ["!", "SEIZURE", "alarm"],
  pause: ["!", "HEART PAUSE", "alarm"],
  fault: ["✕", "FAULT", "fault"],
  lost: ["?", "DETECTOR LOST", "lost"],
  stopped: ["■", "DETECTOR STOPPED", "lost"],
  finished: ["■", "Run ended", "idle"],
};
const OF_PATIENT = { seizure: "SEIZURE", pause: "HEART PAUSE" };

export const isLost = ({ state }) => state === "lost" || state === "stopped";

export class Banner {
  /** The tune that this bed calls for, or null. */
  alarm = null;
  words = "";
  #status = null;
  /** What was acknowledged while no detector could hear of it: the last revision, and the run that it was of. */
  #lossSeen = null;

  /** `send(path, body)` posts to the bed's detector, and `onChange` follows a click that changed `alarm`. */
  constructor(node, standing, { send, onChange }) {
    Object.assign(this, { node, standing, send });
    this.part("acknowledge").onclick = () => {
      this.#acknowledge();
      onChange();
    };
    this.part("end-alarm").onclick = () => send("end", this.#seen()).catch(console.warn);
  }

  part(name) {
    return this.node.querySelector(`.${name}`);
  }

  show(status) {
    const lost = isLost(status);
    if (this.#lossSeen && !lost) {
      // The detector is back, and learns that its loss, and what the page showed with it, have been seen.
      this.#report(this.#lossSeen);
      this.#lossSeen = null;
    }
    this.#status = status;
    const unseen = !this.#lossSeen || status.revision !== this.#lossSeen.revision ? status.unacknowledged : null;
    this.alarm = unseen in OF_PATIENT ? unseen : lost && !this.#lossSeen ? "lost" : (unseen ?? null);

    let [symbol, name, look] = STATES[status.state];
    if (unseen && ["well", "idle"].includes(look)) [symbol, look] = ["!", unseen in OF_PATIENT ? "alarm" : "fault"];
    this.words = status.state === "fault" ? `${name}: ${status.fault.replaceAll("_", " ")}` : name;
    this.node.dataset.look = look;
    setText(this.part("symbol"), symbol);
    setText(this.part("state"), this.words);
    setText(this.part("duration"), !lost && status.lasted ? duration(status.lasted) : "");
    setText(this.part("detail"), status.detail);
    const other = status.state !== this.alarm && this.alarm in OF_PATIENT; // It is not what the large letters say.
    setText(this.part("acknowledge"), other ? `Acknowledge ${lost ? "" : "earlier "}${OF_PATIENT[this.alarm]}` : "Acknowledge");
    this.part("acknowledge").hidden = !this.alarm;
    // It comes only once the alarm is silent, and not under the finger that silenced it.
    this.part("end-alarm").hidden = lost || !status.unended || Boolean(this.alarm) || performance.now() < this.quietUntil;
    this.#list(status.standing ?? []);
  }

  #list(standing) {
    const listed = JSON.stringify(standing);
    if (listed === this.listed) return;
    this.listed = listed;
    this.standing.replaceChildren(...standing.map(({ kind, text }) => element("li", { className: kind }, text)));
  }

  #seen() {
    return { run: this.#status.run, revision: this.#status.revision ?? 0 };
  }

  /** A page that has heard from no run has shown none of its alarms, and so cannot silence them. */
  #report(seen) {
    if (seen.run) this.send("acknowledge", seen).catch(console.warn);
  }

  #acknowledge() {
    if (isLost(this.#status)) this.#lossSeen = this.#seen();
    this.quietUntil = performance.now() + 1000;
    this.#report(this.#seen());
    this.show({ ...this.#status, unacknowledged: null });
  }
}
