"""Replaying many recordings: one that cannot be used is reported, and the others finish."""

import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

from ictal.channels.options import SourceOptions
from ictal.console import complain, say
from ictal.errors import InputError, UsageError
from ictal.events import Event, Summary
from ictal.io.disk import require_writable
from ictal.io.finding import find_recordings, parts_of
from ictal.io.recording import RecordingFile
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.replay.detect import default_model
from ictal.replay.parallel import workers
from ictal.replay.player import play
from ictal.replay.results import Results, place_results
from ictal.session.options import WatchOptions
from ictal.session.session import watch, watch_quietly
from ictal.stream.pipeline import Collector
from ictal.stream.terminal import show

_WORTH_A_POOL_BYTES = 12 << 20
_FOLDER_BYTES = 2 << 20
"""Writing a run's folder takes about as long as replaying this much."""

Outcome = list[Event] | InputError


@dataclass(frozen=True)
class Job:
    """All that it takes to replay one recording, here or in another process."""

    file: RecordingFile
    reading: SourceOptions
    options: WatchOptions
    model: Model | None
    """None for the recording's default."""
    results: Results | None

    def run(self, speed: float | None = None, review: bool = False) -> Outcome:
        """With a `speed`, events are printed and sent as they come; without, they are only returned."""
        try:
            return self._run(speed, review)
        except InputError as error:
            named = str(error).startswith(f"{self.file.name}: ")
            return error if named else InputError(f"{self.file.name}: {error}")
        except OSError:  # A full disk or a closed pipe would fail every other recording too.
            raise
        except Exception as error:
            return InputError(f"{self.file.name}: ictal failed on it ({error!r}); please report this")

    def _run(self, speed: float | None, review: bool) -> list[Event]:
        name, results = self.file.name, self.results
        recording = self.file.open(self.reading)
        model = self.model or load_model(default_model(recording))
        source, folder = play(recording, speed), results.folder if results else None
        if results:
            results.begin()
        if speed is None:
            events = watch_quietly(source, model, name=name, detection=self.options.detection, folder=folder)
        else:
            collector, paced = Collector(), math.isfinite(speed)
            watch(
                source,
                self.options,
                name=name,
                model=model,
                paced=paced,
                folder=folder,
                sinks=[collector],
                review=review,
            )
            events = collector.events
        if results:
            results.finish(recording, events)
        return events


def replay_all(
    paths: Sequence[str], options: WatchOptions, reading: SourceOptions, speed: float, cluster: str | None
) -> bool:
    """Replay the recordings at `paths`, and tell whether all of them could be used."""
    watched = options.attended or math.isfinite(speed)
    if watched and cluster is not None:
        raise UsageError("--cluster runs at full speed and tells nobody; leave out --speed, --monitor and alarm routes")
    model = None if options.model is None else options.load_model()
    unusable: list[InputError] = []
    files = find_recordings(paths, say, unusable.append)
    for error in unusable:
        complain(error)

    places: Sequence[Results | None] = [None] * len(files)
    if options.out:
        require_writable(options.out)
        settings = [model or [load_model("scalp"), load_model("bonn")], options.detection, reading]
        places = place_results(files, paths, options.out, settings)
    jobs = [Job(file, reading, options, model, place) for file, place in zip(files, places, strict=True)]
    done = {} if watched else {job.file: job.results for job in jobs if job.results and job.results.is_done()}
    if done:
        say(f"Resuming: {len(done)} of {len(jobs)} already done in {options.out}")

    todo = [job for job in jobs if job.file not in done]
    streaming = watched or (len(todo) == 1 and cluster is None)
    summaries: list[Summary] = []
    with ExitStack() as stack:
        if streaming:
            outcomes: Iterator[Outcome] = (job.run(speed, review=job is todo[-1]) for job in todo)
        else:
            outcomes = _quietly(todo, cluster, stack)
        for file in files:
            outcome = done[file].events() if file in done else next(outcomes)
            if isinstance(outcome, InputError):
                complain(outcome)
                unusable.append(outcome)
                continue
            for event in outcome if file in done or not streaming else ():
                show(event, as_json=options.json)
            summaries += [event for event in outcome if isinstance(event, Summary)]
    if len(files) > 2:
        say(_tally(summaries, len(unusable)))
    return not unusable


def _quietly(jobs: list[Job], cluster: str | None, stack: ExitStack) -> Iterator[Outcome]:
    """The jobs' outcomes in their order, from all cores or from a cluster where that pays."""
    outcomes: Iterable[Outcome] = map(Job.run, jobs)
    if pooled := bool(jobs) and (cluster is not None or _worth_a_pool(jobs)):
        from joblib import Parallel, delayed

        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="joblib.parallel")  # It remarks on the tasks that Ctrl-C cancels.
        stack.enter_context(workers(cluster))
        outcomes = stack.enter_context(closing(Parallel(return_as="generator")(delayed(Job.run)(job) for job in jobs)))
    if not pooled and not sys.stderr.isatty():
        yield from outcomes
        return
    from ictal.progress import progress_bars

    progress = stack.enter_context(progress_bars())
    progress("Replaying", 0, len(jobs))
    for number, outcome in enumerate(outcomes, 1):
        progress("Replaying", number, len(jobs))
        yield outcome


def _worth_a_pool(jobs: list[Job]) -> bool:
    """Starting processes takes longer than a few short recordings do."""
    work = 0
    for job in jobs:
        with suppress(OSError, InputError):
            work += job.file.size() if job.file.members else sum(part.stat().st_size for part in parts_of(job.file))
        work += _FOLDER_BYTES if job.results else 0
        if work > _WORTH_A_POOL_BYTES:
            return True
    return False


def _tally(summaries: list[Summary], unusable: int) -> str:
    counts = {
        "with an alarm": sum(1 for summary in summaries if summary.seizures),
        "with none": sum(1 for summary in summaries if summary.monitored and not summary.seizures),
        "not monitored": sum(1 for summary in summaries if not summary.monitored and not summary.seizures),
        "unusable": unusable,
    }
    return f"{sum(counts.values())} recordings: " + ", ".join(f"{n} {what}" for what, n in counts.items() if n)
