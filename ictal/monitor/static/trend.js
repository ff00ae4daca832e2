// The score against its threshold over time, from `reports.trend.Trend`, which has both as log-odds.

import { styled, timeTicks } from "./common.js";
import { shadeBands } from "./strip.js";

/**
 * Makes the chart in `node`, and returns the function that draws a trend in it. `onClick` gets a time.
 * A trend also has its `clock` origin, and may have `heart` ({times, rates}), which is drawn on an axis of its own.
 */
export function scoreTrend(node, onClick, { height = 90 } = {}) {
  let shown = { ticks: [], bands: [], start: 0, end: 1 };
  let rates = [];
  const axis = {
    font: `11px ${styled("font")}`,
    stroke: () => styled("quiet"),
    ticks: { show: false },
    gap: 3,
    grid: { stroke: () => styled("grid"), width: 1 },
  };
  const ticks = (plot) => timeTicks(shown.start, shown.end, plot.width, () => shown.clock ?? null);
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
      { ...axis, size: 18, splits: (plot) => ticks(plot).map(([time]) => time), values: (plot) => ticks(plot).map(([, text]) => text) },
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
