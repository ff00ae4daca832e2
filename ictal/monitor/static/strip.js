// Traces stacked like paper. uPlot draws each frame once, a little wider than the page, and the browser slides it.

import { clock, styled, element } from "./common.js";

export const PIXELS_PER_MM = 96 / 25.4;
/** How much more than a page a frame holds, in seconds. */
export const SPARE_S = 1.5;
const CHAIN_GAP = 0.5;
/** Rows that are scrolled further out of view than this are not drawn. */
const MARGIN_PX = 50;

/** Fills the plot behind each band, in the style sheet's colour `--STYLE-band`. */
export function shadeBands(plot, bands, opacity = 1) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.globalAlpha = opacity;
  for (const { start, end, style } of bands) {
    const [left, right] = [start, end].map((time) => plot.valToPos(time, "x", true));
    ctx.fillStyle = styled(`${style}-band`);
    ctx.fillRect(left, bbox.top, Math.max(right - left, 2), bbox.height);
  }
  ctx.restore();
}

export class Strip {
  /** `up` is 1 to draw positive values upwards, and -1 for negative ones. `onPick` gets the time that was clicked. */
  constructor(node, { up, timeAxis, onPick }) {
    Object.assign(this, { node, up, axisHeight: timeAxis ? 20 : 0 });
    this.labels = element("div", { className: "labels" });
    this.paper = element("div");
    this.scale = element("div", { className: "scale" });
    this.window = element("div", { className: "window" }, this.paper);
    node.append(this.labels, this.window, this.scale);
    this.window.onclick = (event) => this.plot && onPick(this.timeAt(event.clientX));
  }

  /** The time under a place on the screen. */
  timeAt(clientX) {
    return this.plot.posToVal(clientX - this.paper.getBoundingClientRect().left, "x");
  }

  /** The middle of each row, counted in rows from the top, and the height of them all. */
  static places(rows) {
    let place = 0;
    const middles = rows.map((row, index) => (place += 1 + (index && row.chain !== rows[index - 1].chain ? CHAIN_GAP : 0)));
    return { middles, total: place + 1 };
  }

  /** Draws a frame that ends at `end`. `gain` is in µV a millimetre. Marks have a `time` and a `label`, and bands
   * a `start`, an `end` and a `style`. */
  draw({ rows, times, end, clock: origin }, { seconds, rowHeight, gain, marks = [], bands = [], scroll }) {
    const { middles, total } = Strip.places(rows);
    const pixelsPerSecond = this.window.clientWidth / seconds;
    const size = { width: Math.round(pixelsPerSecond * (seconds + SPARE_S)), height: Math.floor(total * rowHeight) };
    const shape = JSON.stringify([size, rows.map((row) => [row.name, row.style, row.flag])]);
    Object.assign(this, { marks, bands, origin });
    if (shape !== this.shape) this.build(rows, middles.map((middle) => middle * rowHeight), size);
    this.shape = shape;

    const rowsPerMicrovolt = (this.up * PIXELS_PER_MM) / (gain * rowHeight);
    const { scrollTop, clientHeight } = this.node.parentElement;
    const inView = { top: scrollTop, bottom: scrollTop + clientHeight };
    const nothing = times.map(() => null);
    const lines = rows.map((row, index) => {
      const top = middles[index] * rowHeight;
      if (top < inView.top - MARGIN_PX || top > inView.bottom + MARGIN_PX) return nothing;
      const line = new Array(times.length);
      for (let at = 0; at < line.length; at++) {
        line[at] = Number.isNaN(row.values[at]) ? null : row.values[at] * rowsPerMicrovolt - middles[index];
      }
      return line;
    });
    this.plot.batch(() => {
      this.plot.setData([times, ...lines], false);
      this.plot.setScale("x", { min: end - seconds - SPARE_S, max: end });
      this.plot.setScale("y", { min: -total, max: 0 });
    });
    this.showScale(gain);
    this.slide(end, pixelsPerSecond, scroll);
  }

  build(rows, tops, { width, height }) {
    this.labels.replaceChildren(
      ...rows.map((row, index) => {
        const flag = row.flag ? [element("b", {}, row.flag)] : [];
        const properties = { className: `${row.style} ${row.flag}`, title: row.reason || row.name };
        const label = element("div", properties, ...flag, element("span", {}, row.name));
        label.style.top = `${tops[index]}px`;
        return label;
      }),
    );
    this.plot?.destroy();
    const options = {
      width,
      height: height + this.axisHeight,
      padding: [0, 0, 0, 0],
      pxAlign: false,
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, auto: false }, y: { auto: false } },
      axes: [this.secondsAxis(), { show: false }],
      series: [
        {},
        // A line no wider than one device pixel is several times quicker to draw.
        ...rows.map((row) => ({
          stroke: () => styled(row.flag === "out" ? "out" : row.style),
          width: devicePixelRatio > 1 && rows.length <= 32 ? 0.8 : 1 / devicePixelRatio,
          points: { show: false },
        })),
      ],
      hooks: {
        drawClear: [(plot) => this.shadeAlarming(plot, rows, tops), (plot) => shadeBands(plot, this.bands, 0.45)],
        draw: [(plot) => this.drawMarks(plot)],
      },
    };
    this.plot = new uPlot(options, [[], ...rows.map(() => [])], this.paper);
  }

  secondsAxis() {
    return {
      size: this.axisHeight,
      gap: 3,
      font: `11px ${styled("font")}`,
      stroke: () => styled("quiet"),
      ticks: { show: false },
      grid: { stroke: () => styled("grid"), width: 1 },
      splits: (_, __, min, max) => {
        const first = Math.ceil(min + (this.origin ?? 0)) - (this.origin ?? 0);
        return Array.from({ length: Math.floor(max - first) + 1 }, (_, index) => first + index);
      },
      values: (plot, splits) => {
        const every = [1, 2, 5, 10].find((step) => (step * plot.width) / splits.length > 64) ?? 15;
        return splits.map((time) => (time < 0 || Math.round(time + this.origin) % every ? "" : clock.text(time + 0.001, this.origin)));
      },
    };
  }

  shadeAlarming({ ctx, bbox }, rows, tops) {
    const half = Math.min(tops[0] / 2, 40) * uPlot.pxRatio;
    ctx.save();
    ctx.fillStyle = styled("alarming");
    rows.forEach((row, index) => row.flag === "alarm" && ctx.fillRect(0, tops[index] * uPlot.pxRatio - half, bbox.width, 2 * half));
    ctx.restore();
  }

  drawMarks(plot) {
    const { ctx, bbox } = plot;
    const pixel = uPlot.pxRatio;
    ctx.save();
    Object.assign(ctx, { font: `600 ${11 * pixel}px ${styled("font")}`, textAlign: "left", textBaseline: "top" });
    for (const { time, label } of this.marks) {
      const left = plot.valToPos(time, "x", true);
      ctx.fillStyle = styled("ink");
      ctx.fillRect(left, 0, pixel, bbox.height);
      ctx.fillRect(left, 0, ctx.measureText(label).width + 8 * pixel, 15 * pixel);
      ctx.fillStyle = styled("paper");
      ctx.fillText(label, left + 4 * pixel, 2 * pixel);
    }
    ctx.restore();
  }

  showScale(gain) {
    const microvolts = [5, 10, 20, 50, 100, 200, 500, 1000, 2000].find((value) => value / gain >= 4.5) ?? 5000;
    this.scale.style.height = `${(microvolts / gain) * PIXELS_PER_MM}px`;
    this.scale.textContent = microvolts < 1000 ? `${microvolts} µV` : `${microvolts / 1000} mV`;
  }

  /** Moves on from the time that is now at the right edge, to reach `end` a little after the next frame is due. */
  slide(end, pixelsPerSecond, scroll) {
    const { from, to, animation } = this.motion ?? {};
    const edge = animation ? from + (to - from) * (animation.effect.getComputedTiming().progress ?? 1) : end;
    const start = scroll ? Math.min(Math.max(edge, end - SPARE_S), end) : end;
    // It moves by whole pixels, since a part of one would blur the traces.
    const pixels = [start, end].map((time) => Math.round((end - time - SPARE_S) * pixelsPerSecond * devicePixelRatio));
    const keyframes = pixels.map((shift) => ({ translate: `${shift / devicePixelRatio}px` }));
    const timing = { duration: 400, fill: "both", easing: `steps(${pixels[0] - pixels[1] || 1})` };
    animation?.cancel();
    this.motion = { from: start, to: end, animation: this.paper.animate(keyframes, timing) };
  }
}
