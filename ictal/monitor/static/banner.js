// The state in large letters, and the alarm that sounds until it is acknowledged.

import { $, clock, duration, post, setText } from "./common.js";
import { sound } from "./sound.js";

const STATES = {
  warming: ["◔", "Warming up"],
  watching: ["✓", "Watching"],
  seizure: ["!", "SEIZURE"],
  fault: ["✕", "FAULT"],
  lost: ["?", "DETECTOR LOST"],
  stopped: ["■", "DETECTOR STOPPED"],
  finished: ["■", "Run ended"],
  review: ["↺", "Review"],
};

const isLost = ({ state }) => state === "lost" || state === "stopped";

let shown = null;
let lossAcknowledged = false;

export function showStatus(status) {
  shown = status;
  const lost = isLost(status);
  lossAcknowledged &&= lost;
  const [symbol, name] = STATES[status.state];
  const words = status.state === "fault" ? `${name}: ${status.fault.replaceAll("_", " ")}` : name;
  const alarm = lost && !lossAcknowledged ? "lost" : status.unacknowledged;

  document.body.dataset.state = status.state;
  document.body.dataset.alarm = alarm ?? "";
  document.title = [words, status.label, "ictal"].filter(Boolean).join(" · ");
  setText("#symbol", symbol);
  setText("#state", words);
  setText("#duration", status.state === "seizure" ? duration(status.now - status.onset) : "");
  setText("#detail", status.detail);
  setText("#label", status.label ?? "");
  setText("#source", status.source ?? "");
  setText("#clock", status.now === undefined ? "" : clock.text(status.now));
  setText("#acknowledge", alarm === "seizure" && status.state !== "seizure" ? "Acknowledge earlier SEIZURE" : "Acknowledge");
  $("#acknowledge").hidden = !alarm;
  sound(alarm);
}

/** Nothing has come from the detector for too long. A run that said goodbye is not lost. */
export function showSilence() {
  if (["finished", "stopped", "review"].includes(shown?.state)) {
    showStatus({ ...shown, detail: `${shown.detail} ictal has exited; “ictal review” opens the run again.` });
  } else {
    showStatus({ ...shown, state: "lost", detail: "This page has no connection to the detector. What it shows is old." });
  }
}

$("#acknowledge").onclick = () => {
  const seen = document.body.dataset.alarm;
  if (seen === "lost") lossAcknowledged = true;
  else post("acknowledge", { revision: shown.revision }).catch(console.warn);
  showStatus(seen === "lost" ? shown : { ...shown, unacknowledged: null });
};
