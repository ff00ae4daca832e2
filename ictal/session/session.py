"""One run of a watching command: assembling its sinks, and ending it in time whatever state it is in.

The imports are late so that signals are handled while they load, and so that each run loads only what it uses.
"""

import sys
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from threading import Event as Flag
from typing import TYPE_CHECKING

from ictal.console import command_line, say
from ictal.errors import InputError
from ictal.events import Summary
from ictal.session.options import DEFAULT_OUT, WatchOptions
from ictal.session.stopping import Stopper
from ictal.stream.failures import failure_of
from ictal.threads import start

if TYPE_CHECKING:
    from ictal.model.recipe import Model
    from ictal.session.run_writer import RunWriter
    from ictal.sink import Sink
    from ictal.stream.pipeline import Pipeline, Source

MONITOR_IS_AT = "The monitor is at "
"""How the line with the page's address begins. A ward finds each bed's page by it."""
SWITCH_S = 0.0005
"""How long a busy thread, such as the report's, may keep the GIL. The detector waits that long after each kernel."""

# Seconds after a signal by which each step is given up.
SUMMARY_BY = 0.7
ABANDON_BY = 1.0
FILES_BY = 1.2
SINKS_BY = 1.55
LAST_WORD_BY = 1.65


class Session:
    """The main thread only waits, so that it hears a signal even while another compiles or is stuck in a write.

    `bed` names a live run, as `BedSettings.name` does; with `any_amplifier`, that name may be several beds'.
    `paced` says that a recording comes at the pace of a clock.
    Without `terminal`, no event is printed, and a folder is kept only where an option needs one.
    """

    def __init__(
        self,
        options: WatchOptions,
        *,
        name: str,
        stopper: Stopper,
        bed: str | None = None,
        any_amplifier: bool = False,
        paced: bool = False,
        terminal: bool = True,
    ) -> None:
        self.ready = Flag()
        """Set once a run in real time has compiled or loaded all that detection needs."""
        self._options, self._name, self._stopper, self._bed, self._terminal = options, name, stopper, bed, terminal
        self._live, self._any_amplifier = bed is not None, any_amplifier
        self._realtime = self._live or paced
        self._sinks: list[Sink] = []
        self._writer: RunWriter | None = None
        self._pipeline: Pipeline | None = None
        self._given_up = False
        self._output_errors: list[OSError] = []

    def watch(
        self,
        source: "Source",
        model: "Model | None",
        sinks: "Sequence[Sink]",
        *,
        writer: "RunWriter | None" = None,
        record: bool = False,
        browser: bool = False,
        review: bool = False,
    ) -> Summary:
        at_terminal, switch_interval = self._options.monitor and sys.stderr.isatty(), sys.getswitchinterval()
        self._writer = writer

        def work() -> Summary:
            chosen = model or self._options.load_model()
            self._assemble(chosen, record=record, browser=browser and at_terminal)
            return self._run(source, chosen, sinks)

        with self._stopper.listening():
            try:
                summary = self._await_summary(start(work))
                interrupted = self._stopper.signalled
                if review and at_terminal and not self._stopper.stop.is_set():
                    self._await_review()
            finally:
                failures = self._close()
                sys.setswitchinterval(switch_interval)
        if self._live:
            for failure in failures:
                self._say(f"ictal: {failure}")
        elif self._output_errors:
            raise self._output_errors[0]
        elif interrupted:
            raise KeyboardInterrupt
        elif failures:
            raise InputError(failures[0])
        return summary

    def _assemble(self, model: "Model", *, record: bool, browser: bool) -> None:
        """The journal goes first among the sinks, and the terminal, which may block, last."""
        from ictal.stream.bed import BedMemory
        from ictal.stream.terminal import LiveTerminal, Terminal

        options = self._options
        memory = BedMemory(self._bed if options.monitor or options.notify else None)
        if options.publish:
            from ictal.stream.lsl.outlets import Publisher

            self._sinks.append(Publisher(label=options.label))
        if options.notify or options.on_alarm:
            from ictal.stream.notify.dispatcher import Dispatcher
            from ictal.stream.notify.targets import alarm_routes

            self._sinks.append(Dispatcher(alarm_routes(options.notify, options.on_alarm), options.label, memory=memory))
        if not self._writer and (options.out or options.monitor or record or (self._live and self._terminal)):
            self._keep(model, record=record)
        self._sinks[:0] = self._writer.sinks if self._writer else []
        if self._writer and options.monitor:
            from ictal.monitor.live import Monitor

            monitor = Monitor(
                self._writer.clips,
                name=self._bed or f"playback {options.label}",
                label=options.label,
                live=self._live,
                any_amplifier=self._any_amplifier,
                memory=memory,
                end_alarm=self._end_alarm,
                **vars(options.address),
            )
            self._sinks.append(monitor)
            say(f"{MONITOR_IS_AT}{monitor.url}")
            if browser:
                start(monitor.open_page)
        if not self._terminal:
            return
        if self._live:
            self._sinks.append(LiveTerminal(as_json=options.json, label=options.label))
        else:
            self._sinks.append(Terminal(self._lose_output, as_json=options.json, label=options.label))

    def _end_alarm(self) -> None:
        assert self._pipeline
        self._pipeline.end_alarm()

    def _keep(self, model: "Model", *, record: bool) -> None:
        from ictal.runs.folder import About, RunFolder
        from ictal.session.run_writer import RunWriter

        options = self._options
        folder = RunFolder.create(options.out or DEFAULT_OUT, options.label)
        about = About(
            source=self._name, label=options.label, model=model.name, sensitivity=options.detection.sensitivity
        )
        self._writer = RunWriter(folder, about, realtime=self._realtime or options.monitor, record=record)
        if self._live:
            say(f"Keeping this run in {folder.path}")

    def _run(self, source: "Source", model: "Model", sinks: "Sequence[Sink]") -> Summary:
        from ictal.stream.pipeline import Pipeline

        if self._given_up:
            raise KeyboardInterrupt
        if self._realtime:
            sys.setswitchinterval(SWITCH_S)
        self._pipeline = Pipeline(
            model,
            [*self._sinks, *sinks],
            name=self._name,
            detection=self._options.detection,
            live=self._live,
            realtime=self._realtime,
            read_ahead=not (self._realtime or self._options.monitor),
        )
        self._sinks = self._pipeline.sinks
        if warming := self._pipeline.warming:
            warming.add_done_callback(lambda _: self.ready.set())
        return self._pipeline.run(source, self._stopper.stop)

    def _lose_output(self, error: OSError) -> None:
        error.filename = "standard output"
        self._output_errors.append(error)
        self._stopper.stop.set()

    def _say(self, text: str) -> None:
        """For the main thread, which a paused terminal must not hold."""
        self._stopper.wait(start(partial(say, text)), grace=LAST_WORD_BY)

    def _await_summary(self, running: Future[Summary]) -> Summary:
        if self._stopper.wait(running, grace=SUMMARY_BY):
            return running.result()
        self._given_up = True
        nothing = Summary(source=self._name, time=0.0, duration=0.0, monitored=0.0, seizures=0, channels=())
        if pipeline := self._pipeline:
            self._stopper.wait(start(pipeline.abandon), grace=ABANDON_BY)
            return pipeline.summary or nothing
        if self._terminal:
            self._stopper.wait(start(partial(self._show, nothing)), grace=SINKS_BY)
        return nothing

    def _show(self, summary: Summary) -> None:
        from ictal.stream.terminal import show

        show(summary, as_json=self._options.json, label=self._options.label)

    def _await_review(self) -> None:
        assert self._writer
        self._writer.clips.save_now()
        self._say("The page stays up for review. Press Ctrl-C to end.")
        self._stopper.wait(Future(), grace=0)

    def _close(self) -> list[str]:
        """Close all sinks side by side, so that a slow one costs the others nothing. Returns what went wrong."""
        tasks: list[tuple[object, Future[None]]] = [(sink, start(sink.close)) for sink in self._sinks]
        if writer := self._writer:
            self._stopper.wait(*(task for sink, task in tasks if sink in writer.sinks), grace=FILES_BY)
            tasks.append((writer, start(partial(self._report, writer))))
        self._stopper.wait(*(task for _, task in tasks), grace=SINKS_BY)
        if self._pipeline and self._pipeline.warming:  # Exiting while it compiles would lose that work.
            self._stopper.wait(self._pipeline.warming, grace=0)
        errors = [(part, task.exception()) for part, task in tasks if task.done()]
        late = ["the report" if part is writer else type(part).__name__ for part, task in tasks if not task.done()]
        if late:
            self._say(f"Stopped without waiting for: {', '.join(late)}")
        return list(dict.fromkeys(failure_of(part, error)[1] for part, error in errors if error))

    def _report(self, writer: "RunWriter") -> None:
        """A signal may leave no time to draw the EEG, so a report without it comes first."""
        hurried = self._stopper.signalled
        if writer.write_report(eeg=not hurried):
            say(f"The report is {writer.folder.report}")
            if self._options.monitor:
                say(f"To see the run again: {command_line('ictal', 'review', writer.folder.path)}")
            if hurried:
                writer.write_report()


def watch(
    source: "Source",
    options: WatchOptions,
    *,
    name: str,
    model: "Model | None" = None,
    live: bool = False,
    paced: bool = False,
    record: bool = False,
    writer: "RunWriter | None" = None,
    sinks: "Sequence[Sink]" = (),
    stop: Flag | None = None,
    browser: bool = False,
    review: bool = False,
) -> "Summary":
    """Watch a source with all the sinks that the options ask for, and `sinks` too.

    A signal ends the run within two seconds, with its summary and its report. That is how a `live` run is meant to
    end; for any other, KeyboardInterrupt is then raised. `paced` says that a recording comes at the pace of a clock.
    A ready `writer` is used in place of a new folder in `--out`. With a monitor and a terminal, `browser`
    opens the page, and `review` keeps it up after the end until Ctrl-C.
    """
    session = Session(options, name=name, stopper=Stopper(stop or Flag()), bed=name if live else None, paced=paced)
    return session.watch(source, model, sinks, writer=writer, record=record, browser=browser, review=review)
