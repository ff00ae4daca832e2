// The page of one bed. The server pushes a short status, and the page fetches the rest as it can.

import { Banner, isLost } from "./banner.js";
import { $, clock, oneAtATime, setText } from "./common.js";
import { address, get, post } from "./server.js";
import { EventList } from "./events.js";
import { listen } from "./link.js";
import { Paper } from "./paper.js";
import { sound } from "./sound.js";
import { scoreTrend } from "./trend.js";

const ANOTHER_RUN = "Another run now answers at this address, and this page does not show it.";

let last = {};
let beats = 0;

const banner = new Banner($("#banner"), $("#standing"), { send: post, onChange: showAlarm });
const paper = new Paper($("#signals"), {
  live: true,
  // A time means nothing in another run, so the server refuses a request that is of one.
  query: () => (last.run ? { run: last.run } : null),
  missing: () => (paper.now ? "No signal was kept from this time. Clips hold the minutes around each seizure." : "No signal yet."),
  onPick: (time) => events.pick(time),
  onTurn: (_, end) => end === null && events.close(),
});
const events = new EventList(paper);
const trends = ["recent", "whole"].map((name) => [name, scoreTrend($(`#${name} .trend`), (time) => paper.showTime(time))]);

const refreshScores = oneAtATime(async () => {
  const found = await (await get("scores")).json();
  for (const [name, draw] of trends) draw(found[name]);
  $("#heart-key").hidden = !found.whole.heart;
});

function showAlarm() {
  document.body.dataset.alarm = banner.alarm ?? "";
  sound(banner.alarm);
}

function show(status) {
  banner.show(status);
  document.body.dataset.state = status.state;
  document.title = [banner.words, status.label, "ictal"].filter(Boolean).join(" · ");
  setText("#label", status.label ?? "");
  setText("#source", status.source ?? "");
  setText("#clock", status.now === undefined || isLost(status) ? "" : clock.text(status.now));
  setText("#score", isLost(status) ? "" : (status.score ?? ""));
  paper.setStale(isLost(status) ? "These traces are old." : (status.stale ?? ""));
  showAlarm();
}

/** Puts the bed into the page's address, so that it stays this bed's page even across a reload. */
function belongTo(bed) {
  const here = new URL(location);
  here.searchParams.set("bed", bed);
  history.replaceState(null, "", here);
}

function receive(status) {
  // Only the source tells one replay from another. A replay may go on to its next file.
  const followed = status.live || status.run === last.run || last.state === "finished";
  if (last.source && status.source !== last.source && !followed) return showSilence(ANOTHER_RUN);
  const before = last;
  last = status;
  clock.origin = status.clock ?? null;
  if (status.bed && status.bed !== before.bed) belongTo(status.bed);
  Object.assign($("#to-ward"), { hidden: !status.ward, href: address("./", { bed: null }) });
  if (status.run !== before.run) {
    events.forget();
    paper.turnTo(null);
  }
  show(status);
  if (!status.run) return;
  if (status.run !== before.run || !document.hidden) paper.setEnd(status.signal_end);
  events.follow(status);
  if (!document.hidden && beats++ % 4 === 0) refreshScores();
}

/** Nothing has come from this bed's detector for too long. A run that said goodbye is not lost. */
function showSilence(reason) {
  if (["finished", "stopped"].includes(last.state) && last.review) {
    show({ ...last, detail: `${last.detail} ictal has exited. To see the run again: ${last.review}` });
  } else {
    show({ ...last, state: "lost", detail: `${reason ?? "This page has no connection to the detector."} What it shows is old.` });
  }
}

listen("status", receive, showSilence);
