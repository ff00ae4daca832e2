"""An analysis as a Matplotlib figure."""

from pathlib import PurePath
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator

from ictal.coverage import not_monitored
from ictal.signals import Floats
from ictal.times import elapsed_text, tick_step

if TYPE_CHECKING:
    from ictal.replay.analysis import Analysis

_COLUMNS = 1000
"""At most so many points across, each the highest score of its time, so that a short seizure shows in a long night."""
_LABELS = 32
_LOWEST = 1e-4


def plot_analysis(analysis: "Analysis") -> Figure:
    summary, scores = analysis.summary, analysis.scores
    names = summary.channels or ("",)
    height = min(0.5 + 0.16 * len(names), 5.5)
    figure, (above, below) = plt.subplots(
        2, sharex=True, figsize=(10, 2.8 + height), height_ratios=(2, height), layout="constrained"
    )
    step = max(summary.duration / _COLUMNS, 2 * analysis.model.recipe.hop_s)
    peaks = _peaks(scores.index.to_numpy(), scores.to_numpy(), step, summary.duration)
    edges = np.arange(len(peaks) + 1) * step

    above.stairs(peaks[:, 0].clip(_LOWEST, 1 - _LOWEST), edges, baseline=None, color="black", linewidth=0.8)
    above.axhline(analysis.threshold, color="tab:red", linestyle="--", linewidth=0.8, label="threshold")
    shaded = {
        ("seizure", "tab:red"): analysis.seizures[["onset", "offset"]].to_numpy(),
        ("not monitored", "tab:gray"): not_monitored(analysis.events),
    }
    for (label, colour), spans in shaded.items():
        for number, (start, end) in enumerate(spans):
            above.axvspan(start, end, color=colour, alpha=0.25, label=None if number else label)
    above.set(yscale="logit", ylim=(_LOWEST / 2, 1 - _LOWEST / 2), ylabel="Score")
    above.set_yticks([0.001, 0.5, 0.999], ["0.001", "0.5", "0.999"])
    above.minorticks_off()
    above.set_title(PurePath(summary.source).name, loc="left", parse_math=False)
    above.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)

    if summary.channels:
        colours = plt.get_cmap("Reds").with_extremes(bad="lightgray")
        mesh = below.pcolormesh(edges, np.arange(len(names) + 1) - 0.5, peaks[:, 1:].T, cmap=colours, vmin=0, vmax=1)
        figure.colorbar(mesh, ax=below, label="Score", pad=0.01)
    rows = range(0, len(names), -(-len(names) // _LABELS))
    below.set_yticks(rows, [names[row] for row in rows], fontsize="small", parse_math=False)
    below.set(xlim=(0, summary.duration), ylim=(len(names) - 0.5, -0.5), xlabel="Time from the start")
    below.xaxis.set_major_locator(MultipleLocator(tick_step(summary.duration / 10)))
    below.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: elapsed_text(seconds)))
    return figure


def _peaks(times: Floats, scores: Floats, step: float, duration: float) -> Floats:
    """The highest of each column of `scores` in each `step` seconds, and NaN where there is none."""
    peaks = np.full((int(duration / step) + 1, scores.shape[1]), np.nan)
    np.fmax.at(peaks, (times / step).astype(int), scores)
    return peaks
