"""Pages of EEG for a report."""

import zlib
from functools import lru_cache

import numpy as np
from markupsafe import Markup

from ictal.reports.charts import Axis, Band, Chart, Line, Point, round_up
from ictal.reports.clock import Clock
from ictal.reports.filters import Filters
from ictal.reports.rendering import draw
from ictal.reports.traces import Flags, Paper, Row, lay_out
from ictal.runs.clip import Clip
from ictal.runs.recent import Excerpt
from ictal.signals import Floats

PAGE_S = 10
FILTERS = Filters()
_PRINT_RATE_HZ = 125
_MOST_ROWS = 24
_CHAIN_GAP = 0.5
_LONGEST_NAME = 13
_STEPS_UV = (70, 100, 150, 200, 300, 500, 700, 1000, 1500, 2000, 3000, 5000)


def printed_pages(
    clip: Clip, starts: tuple[float, ...], moments: tuple[tuple[float, str], ...], flags: Flags, clock: Clock
) -> tuple[str, ...]:
    """A report is written again after each clip and each mark, so pages are kept: packed, since a night has many."""
    packed = _packed_pages(clip, clip.path.stat().st_mtime_ns, starts, moments, flags, clock)
    return tuple(Markup(zlib.decompress(page).decode()) for page in packed)


@lru_cache(maxsize=256)
def _packed_pages(
    clip: Clip,
    version: int,
    starts: tuple[float, ...],
    moments: tuple[tuple[float, str], ...],
    flags: Flags,
    clock: Clock,
) -> tuple[bytes, ...]:
    pages = excerpt_pages(clip.read(), starts, moments, flags, clock)
    return tuple(zlib.compress(page.encode(errors="replace"), 1) for page in pages)


def excerpt_pages(
    excerpt: Excerpt, starts: tuple[float, ...], moments: tuple[tuple[float, str], ...], flags: Flags, clock: Clock
) -> tuple[str, ...]:
    """A page from each of these times, as markup, all at one gain."""
    papers = [
        (start, paper)
        for start in starts
        if (paper := lay_out(excerpt, start, start + PAGE_S, flags=flags, filters=FILTERS, least_rate=_PRINT_RATE_HZ))
    ]
    if not papers:
        return ()
    shown = _chosen(papers[0][1].eeg.rows)
    heights = [
        _height(paper.eeg.values[row], 95) for _, paper in papers for row in shown if paper.eeg.rows[row].flag != "out"
    ]
    wanted = 1.5 * np.percentile(heights or [0], 85)
    spacing = next((step for step in _STEPS_UV if step >= wanted), _STEPS_UV[-1])
    return tuple(draw(_page(paper, start, shown, spacing, moments, clock)) for start, paper in papers)


def _chosen(rows: list[Row]) -> list[int]:
    """All the rows, or of very many, the alarming ones and then the first."""
    return sorted(sorted(range(len(rows)), key=lambda index: rows[index].flag != "alarm")[:_MOST_ROWS])


def _height(values: Floats, percentile: float) -> float:
    known = np.abs(values[np.isfinite(values)])
    return float(np.sort(known)[int((known.size - 1) * percentile / 100)]) if known.size else 0


def _page(
    paper: Paper, start: float, shown: list[int], spacing: float, moments: tuple[tuple[float, str], ...], clock: Clock
) -> Chart:
    """EEG goes negative up, with `spacing` microvolts from one trace to the next."""
    traces = [(paper.eeg.rows[index], -paper.eeg.values[index] / spacing) for index in shown]
    if paper.ecg.rows:
        lead = -1 if np.isfinite(paper.ecg.values[-1]).mean() > 0.9 else 0
        heart = paper.ecg.values[lead]
        traces.append((paper.ecg.rows[lead], 0.9 * heart / max(_height(heart, 99.8), 50)))
    times = paper.start + np.arange(paper.eeg.values.shape[1]) / paper.rate
    lines, ticks, level = [], [], 0.0
    for index, (row, values) in enumerate(traces):
        level -= 1 + _CHAIN_GAP * (index > 0 and row.chain != traces[index - 1][0].chain)
        lines.append(Line(times, level + values, "out" if row.flag == "out" else row.style))
        name = row.name if len(row.name) <= _LONGEST_NAME else f"{row.name[: _LONGEST_NAME - 1]}…"
        ticks.append((level, {"alarm": "▶ ", "out": "✕ ", "": ""}[row.flag] + name))

    count = len(paper.eeg.rows)
    end, bar = start + PAGE_S, round_up(spacing / 2)
    lines.append(Line([end - 0.02] * 2, [-0.5, -0.5 - bar / spacing], "scale"))
    return Chart(
        f"Ten seconds of EEG from {clock.text(start)}",
        clock.axis(start, end, PAGE_S + 1),
        Axis(f"{len(shown)} of {count} traces" if len(shown) < count else "", level - 1.2, 0.2, ticks),
        lines,
        [Band(time, time, "instant", label) for time, label in moments if start <= time <= end],
        [Point(end, -0.5, f"{bar:g} µV")],
        height_mm=round(min(14 * (1.4 - level), 92)),
    )
