"""What sits downstream of the detector."""

from ictal.events import Event, Verdict
from ictal.signals import Beats, Chunk, CleanEcg, Layout


class Sink:
    """Override what you need. Every hook runs on the detector's thread, so slow work needs a thread of its own."""

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        """Comes before the first chunk, and again whenever the amplifier changes. Events may come earlier."""

    def on_chunk(self, chunk: Chunk) -> None:
        """Comes before the verdicts and events that the chunk causes."""

    def on_verdict(self, verdict: Verdict) -> None:
        """Comes for each judged window."""

    def on_event(self, event: Event) -> None:
        """Comes for each event, the summary last."""

    def on_beats(self, beats: Beats) -> None:
        """Comes about a second behind the chunks, where there is an ECG channel."""

    def on_clean_ecg(self, block: CleanEcg) -> None:
        """Comes a few seconds behind the chunks, where there is an ECG channel."""

    def poll(self) -> list[Event | CleanEcg]:
        """Hand over what this sink has to tell all sinks, such as a fault of its own. Follows each chunk or tick."""
        return []

    def drain(self) -> None:
        """The source has ended: finish what the last `poll`, ahead of the summary, should hand over."""

    def close(self) -> None:
        """Comes last, whatever happened."""
