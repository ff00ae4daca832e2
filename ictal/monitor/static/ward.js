// Every bed at a glance. A bed opens in a tab of its own, so that this one goes on sounding for all.

import { Banner, isLost } from "./banner.js";
import { $, oneAtATime, setText } from "./common.js";
import { address, get, post } from "./server.js";
import { listen } from "./link.js";
import { sound } from "./sound.js";
import { scoreTrend } from "./trend.js";

const TREND_S = 1800;
const TREND_EVERY_MS = 5000;

const tiles = new Map();

class Tile {
  constructor(bed) {
    this.node = $("#tile").content.firstElementChild.cloneNode(true);
    $("#beds").append(this.node);
    const link = this.part("label");
    const send = (path, body) => post(path, body, { bed });
    this.banner = new Banner(this.part("banner"), this.part("standing"), { send, onChange: showWard });
    this.part("banner").onclick = ({ target }) => target.closest("button") || link.click();
    const draw = scoreTrend(this.part("trend"), () => link.click(), { height: 96 });
    this.refresh = oneAtATime(async () => draw(await (await get("trend", { bed, seconds: TREND_S })).json()));
  }

  part(name) {
    return this.node.querySelector(`.${name}`);
  }

  show(status) {
    const changed = status.run !== this.status?.run || status.revision !== this.status?.revision;
    const lost = isLost(status);
    this.status = status;
    this.node.dataset.state = status.state;
    this.banner.show(status);
    setText(this.part("label"), status.label);
    this.part("label").href = address("bed", { bed: status.bed });
    setText(this.part("source"), status.source ?? "");
    setText(this.part("heart"), !lost && status.heart_rate ? `Heart ${status.heart_rate.toFixed(0)} /min` : "");
    if (status.run && !lost && !document.hidden && (changed || performance.now() > this.trendDue)) {
      this.trendDue = performance.now() + TREND_EVERY_MS;
      this.refresh();
    }
    this.trendDue ??= 0;
  }

  lose(detail) {
    this.show({ ...this.status, state: "lost", detail });
  }
}

/** The sound, the tally and the title, which name the beds that need someone. */
function showWard() {
  const all = [...tiles.values()];
  const calling = all.filter(({ banner, status }) => banner.alarm || status.state !== "watching");
  const named = calling.map(({ banner, status }) => `${status.label}: ${status.state === "watching" ? "not acknowledged" : banner.words}`);
  const watched = all.filter(({ status }) => status.score && !isLost(status)).length;
  setText("#tally", [`${watched} of ${all.length} watched`, ...named].join(" · "));
  document.title = [...named, "Ward", "ictal"].join(" · ");
  document.body.dataset.alarm = sound(...all.map(({ banner }) => banner.alarm)) ?? "";
  $("#acknowledge-loss").hidden = all.filter(({ banner }) => banner.alarm === "lost").length < 2;
}

function receive(beds) {
  for (const status of beds) {
    if (!tiles.has(status.bed)) tiles.set(status.bed, new Tile(status.bed));
    tiles.get(status.bed).show(status);
  }
  for (const [bed, tile] of tiles) if (!beds.some((status) => status.bed === bed)) tile.lose("The ward no longer has this bed.");
  showWard();
}

function showSilence() {
  for (const tile of tiles.values()) tile.lose("This page has no connection to the ward. What it shows is old.");
  showWard();
  if (!tiles.size) setText("#tally", "This page has no connection to the ward.");
}

$("#acknowledge-loss").onclick = () => {
  for (const { banner } of tiles.values()) if (banner.alarm === "lost") banner.part("acknowledge").click();
};
listen("ward", receive, showSilence);
