"""`ictal play`"""

from contextlib import suppress
from pathlib import Path

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.cli.speed import Speed
from ictal.events import Event


def play(file: Path, /, *, name: str | None = None, speed: Speed = 1.0, reading: Reading = DEFAULT_OPTIONS) -> None:
    """Serve a recording as an LSL amplifier, marked as a recording.

    It begins when a reader connects, or after 15 s, and ends with the recording.

    Parameters
    ----------
    file
        Any recording that replay reads.
    name
        The stream's name. The default is the file's.
    speed
        Seconds of signal for each second: 1 is real time.
    """
    from ictal.console import say
    from ictal.io.finding import open_recording
    from ictal.replay import player
    from ictal.stream.lsl.amplifier import serve
    from ictal.times import duration_text

    recording = open_recording(file, reading)
    name, layout = name or file.stem, recording.layout
    for note in recording.notes:
        say(f"{layout.source}: {note}")
    shape = f"{len(layout.channels)} channels at {layout.sampling_rate:g} Hz, {duration_text(recording.duration)}"
    say(f"Serving {layout.source} as the LSL stream {name!r}: {shape}")
    with suppress(KeyboardInterrupt):  # That is how a server is ended.
        serve((item for item in player.play(recording, speed) if not isinstance(item, Event)), name)
