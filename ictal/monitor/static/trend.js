// The score against its threshold over time, from `reports.trend.Trend`, which has both as log-odds.

import { clock, styled } from "./common.js";
import { shadeBands } from "./strip.js";

const STEPS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400];

/**
 * Makes the chart in `node`, and returns the function that draws a trend in it. `onClick` gets a time.
 * A trend may also have `heart` ({times, rates}), which is drawn on an axis of its own, and a `clock` origin.
 */
export function scoreTrend(node, onClick, { height = 90 } = {}) {
  let shown = { ticks: [], bands: [], start: 0, end: 1 };
  let rates = [];
  const origin = () => (shown.clock === undefined ? clock.origin : shown.clock);
  const axis = {
    font: `11px ${styled("font")}`,
    stroke: () => styled("quiet"),
    ticks: { show: false },
    gap: 3,
    grid: { stroke: () => styled("grid"), width: 1 },
  };
  const byMinute = () => origin() !== null && shown.end - shown.start > 290;
  const timeSplits = (plot, _, min, max) => {
    const step = STEPS_S.find((seconds) => (seconds * plot.width) / (max - min) > (byMinute() ? 50 : 72)) ?? 604800;
    const first = Math.ceil((Math.max(min, 0) + origin()) / step) * step - origin();
    return Array.from({ length: Math.floor((max - first) / step) + 1 }, (_, index) => first + index * step);
  };
  const timeText = (time) => clock.text(time + 0.001, origin()).slice(0, byMinute() ? 5 : undefined);
  const heartRange = () => [20 * Math.floor(Math.min(60, ...rates) / 20), 20 * Math.ceil(Math.max(120, ...rates) / 20)];
  const drawThreshold = (plot) => {
    if (!shown.times?.length) return;
    const { ctx, bbox } = plot;
    const top = plot.valToPos(shown.threshold, "y", true);
    ctx.save();
    ctx.fillStyle = styled("ink");
    for (let left = 0; left < bbox.width; left += 8 * uPlot.pxRatio) ctx.fillRect(bbox.left + left, top, 4 * uPlot.pxRatio, uPlot.pxRatio);
    ctx.restore();
  };
  const options = {
    width: 300,
    height,
    padding: [6, 0, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: () => [shown.start, shown.end] },
      y: { range: () => [shown.low ?? 0, shown.high ?? 1] },
      heart: { range: heartRange },
    },
    axes: [
      { ...axis, size: 18, splits: timeSplits, values: (_, splits) => splits.map(timeText) },
      { ...axis, size: 44, splits: () => shown.ticks.map(([value]) => value), values: () => shown.ticks.map(([, text]) => text) },
      { ...axis, size: 26, scale: "heart", side: 1, stroke: () => styled("ecg"), grid: { show: false }, splits: () => (rates.length ? heartRange() : []) },
    ],
    series: [
      {},
      { stroke: () => styled("left"), width: 1.5, points: { show: false } },
      { stroke: () => styled("ecg"), width: 1, points: { show: false }, scale: "heart" },
    ],
    hooks: { drawClear: [(plot) => shadeBands(plot, shown.bands)], draw: [drawThreshold] },
  };
  const plot = new uPlot(options, [[], [], []], node);
  plot.over.onclick = (event) => onClick(plot.posToVal(event.offsetX, "x"));
  new ResizeObserver(() => node.clientWidth && plot.setSize({ width: node.clientWidth, height })).observe(node);
  addEventListener("theme", () => plot.redraw());
  return (next) => {
    shown = next;
    rates = next.heart?.rates.filter((rate) => rate !== null) ?? [];
    plot.setData(uPlot.join([[next.times, next.scores], [next.heart?.times ?? [], next.heart?.rates ?? []]]));
  };
}
