// The score against its threshold, over the last minutes and over the whole run. The server sends both as log-odds.

import { $, clock, styled, get, oneAtATime } from "./common.js";
import { showTime } from "./signals.js";

const STEPS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400];

function trend(node) {
  let shown = { ticks: [], bands: [], start: 0, end: 1 };
  const axis = { font: `11px ${styled("font")}`, stroke: styled("quiet"), ticks: { show: false }, gap: 3, grid: { stroke: styled("grid"), width: 1 } };
  const byMinute = () => clock.origin !== null && shown.end - shown.start > 290;
  const timeSplits = (plot, _, min, max) => {
    const step = STEPS_S.find((seconds) => (seconds * plot.width) / (max - min) > (byMinute() ? 44 : 64)) ?? 604800;
    const first = Math.ceil((Math.max(min, 0) + clock.origin) / step) * step - clock.origin;
    return Array.from({ length: Math.floor((max - first) / step) + 1 }, (_, index) => first + index * step);
  };
  const timeText = (time) => clock.text(time + 0.001).slice(0, byMinute() ? 5 : undefined);
  const drawThreshold = (plot) => {
    if (!shown.times?.length) return;
    const { ctx, bbox } = plot;
    const top = plot.valToPos(shown.threshold, "y", true);
    ctx.save();
    ctx.fillStyle = styled("ink");
    for (let left = 0; left < bbox.width; left += 8 * uPlot.pxRatio) ctx.fillRect(bbox.left + left, top, 4 * uPlot.pxRatio, uPlot.pxRatio);
    ctx.restore();
  };
  const shadeBands = (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    for (const { start, end, style } of shown.bands) {
      const [left, right] = [start, end].map((time) => plot.valToPos(time, "x", true));
      ctx.fillStyle = styled(`${style}-band`);
      ctx.fillRect(left, bbox.top, Math.max(right - left, 2), bbox.height);
    }
    ctx.restore();
  };
  const options = {
    width: 300,
    height: 90,
    padding: [6, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: () => [shown.start, shown.end] },
      y: { range: () => [shown.low ?? 0, shown.high ?? 1] },
    },
    axes: [
      { ...axis, size: 18, splits: timeSplits, values: (_, splits) => splits.map(timeText) },
      { ...axis, size: 44, splits: () => shown.ticks.map(([value]) => value), values: () => shown.ticks.map(([, text]) => text) },
    ],
    series: [
      {},
      { stroke: styled("left"), width: 1.5, points: { show: false } },
    ],
    hooks: { drawClear: [shadeBands], draw: [drawThreshold] },
  };
  const plot = new uPlot(options, [[], []], node);
  plot.over.onclick = (event) => showTime(plot.posToVal(event.offsetX, "x"));
  new ResizeObserver(() => node.clientWidth && plot.setSize({ width: node.clientWidth, height: options.height })).observe(node);
  return (next) => {
    shown = next;
    plot.setData([next.times, next.scores]);
  };
}

const recent = trend($("#recent .trend"));
const whole = trend($("#whole .trend"));

export const refreshScores = oneAtATime(async () => {
  const trends = await (await get("scores")).json();
  recent(trends.recent);
  whole(trends.whole);
});
