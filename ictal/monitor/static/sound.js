// The alarm's sound. It loops in the audio thread, because a hidden tab's timers may run only once a minute.

import { $ } from "./common.js";

/** The most urgent first. Each beep has its moment and its pitch. */
const TUNES = {
  pause: { seconds: 1.6, beeps: [0, 0.18, 0.36, 0.54, 0.72, 0.9].map((at, index) => [at, index % 3 === 2 ? 1568 : 1245]) },
  seizure: { seconds: 2, beeps: [0, 0.2, 0.4, 0.8, 1].map((at) => [at, 988]) },
  lost: { seconds: 1.2, beeps: [[0, 880], [0.2, 587], [0.4, 880], [0.6, 587]] },
  fault: { seconds: 4, beeps: [[0, 660], [0.25, 523]] },
};
const BEEP_S = 0.16;

const audio = new AudioContext();
let playing = { name: null, source: null };

function render({ seconds, beeps }) {
  const rate = audio.sampleRate;
  const buffer = audio.createBuffer(1, seconds * rate, rate);
  for (const [at, pitch] of beeps) {
    const beep = Float32Array.from({ length: BEEP_S * rate }, (_, index) => {
      const phase = (2 * Math.PI * pitch * index) / rate;
      const fade = Math.min(1, 8 * Math.sin((Math.PI * index) / (BEEP_S * rate)));
      return fade * (0.6 * Math.sin(phase) + 0.25 * Math.sin(3 * phase));
    });
    buffer.copyToChannel(beep, 0, at * rate);
  }
  return buffer;
}

/** Plays the most urgent of these tunes until told others, and returns its name. With none, it is silent. */
export function sound(...names) {
  const name = Object.keys(TUNES).find((tune) => names.includes(tune)) ?? null;
  if (name === playing.name) return name;
  playing.source?.stop();
  playing = { name, source: name && new AudioBufferSourceNode(audio, { buffer: render(TUNES[name]), loop: true }) };
  playing.source?.connect(audio.destination);
  playing.source?.start();
  return name;
}

audio.onstatechange = () => ($("#sound").hidden = audio.state === "running");
audio.onstatechange();
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
$("#test-sound").onclick = () => {
  const once = new AudioBufferSourceNode(audio, { buffer: render(TUNES.seizure) });
  once.connect(audio.destination);
  once.start();
};
