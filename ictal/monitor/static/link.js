// The connection over which a server pushes its status four times a second.

import { address, doubt, greet, showToken } from "./server.js";

/** Longer than this without a status is a lost server. */
const PATIENCE_MS = 1800;
/** A connection that has said nothing for this long may be dead without either end knowing, so a new one is made. */
const GIVE_UP_MS = 4000;
const RECONNECT_MS = 500;

/** Calls `onStatus(status)` for each, and `onSilence()` once they stop. It never stops trying. */
export function listen(path, onStatus, onSilence) {
  const lose = () => {
    showToken(false);
    onSilence();
  };
  let watchdog = setTimeout(lose, 2 * PATIENCE_MS);
  const connect = () => greet(GIVE_UP_MS).then(open).catch(() => setTimeout(connect, RECONNECT_MS));
  const open = () => {
    const socket = new WebSocket(address(`api/${path}`).href.replace(/^http/, "ws"));
    const retry = () => {
      doubt();
      clearTimeout(deadline);
      socket.onmessage = socket.onclose = null;
      socket.close(); // On a dead line, this would not finish for minutes.
      setTimeout(connect, RECONNECT_MS);
    };
    let deadline = setTimeout(retry, GIVE_UP_MS);
    socket.onclose = retry;
    socket.onmessage = (message) => {
      clearTimeout(watchdog);
      clearTimeout(deadline);
      watchdog = setTimeout(lose, PATIENCE_MS);
      deadline = setTimeout(retry, GIVE_UP_MS);
      showToken(true);
      onStatus(JSON.parse(message.data));
    };
  };
  connect();
}
