// The page's heartbeat. The server pushes a short status four times a second, and the page fetches the rest as it can.

import { showSilence, showStatus } from "./banner.js";
import { address, clock, setText } from "./common.js";
import { refreshEvents } from "./review.js";
import { refreshScores } from "./scores.js";
import { followStatus, showLive } from "./signals.js";

const PATIENCE_MS = 1800;
const RECONNECT_MS = 500;

let last = {};
let beats = 0;
let watchdog = setTimeout(showSilence, 2 * PATIENCE_MS);

function receive(status) {
  clearTimeout(watchdog);
  watchdog = setTimeout(showSilence, PATIENCE_MS);
  clock.origin = status.clock;
  showStatus(status);
  setText("#score", status.score);
  if (status.run !== last.run) showLive();
  if (status.run !== last.run || !document.hidden) followStatus(status);
  if (status.run !== last.run || status.revision !== last.revision) refreshEvents();
  if (!document.hidden && beats++ % 4 === 0) refreshScores();
  last = status;
}

function connect() {
  const socket = new WebSocket(address("status").href.replace(/^http/, "ws"));
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  socket.onclose = () => setTimeout(connect, RECONNECT_MS);
}

connect();
