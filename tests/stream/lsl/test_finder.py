"""Which stream is rejoined after a loss, with stand-ins for the inlets."""

from dataclasses import dataclass, replace

import pytest

from ictal.channels.options import SourceOptions
from ictal.stream.lsl.finder import Finder
from tests.stream.lsl.rig import description

LAST_SAMPLE = 100.0


@dataclass
class Found:
    source_id: str
    created: float
    host: str = "host"
    mute = False

    @property
    def description(self):
        uid = f"{self.source_id} {self.created}"
        return replace(description(["C3", "C4"], 250), source_id=self.source_id, host=self.host, uid=uid)

    def ask(self):
        return True

    def ran_beside(self, other, overlap):
        return other != self and other.created < LAST_SAMPLE - overlap


OURS, THEIRS, NEW = Found("ours", 0), Found("theirs", 50), Found("new", 110)


@pytest.mark.parametrize(
    ("asked", "seen_before", "found", "rejoined"),
    [
        (None, [], [NEW], NEW),
        ("amp@host", [], [NEW], NEW),
        ("amp", [THEIRS], [THEIRS, NEW], NEW),
        ("amp", [], [NEW, Found("ours", 105)], Found("ours", 105)),
        pytest.param("amp", [], [THEIRS], None, id="it ran beside ours"),
        pytest.param("amp", [THEIRS], [NEW], None, id="the other bed's has gone too"),
        pytest.param("amp", [THEIRS], [Found("theirs", 120)], None, id="the other bed's was restarted"),
        pytest.param("amp", [], [NEW, Found("newer", 111)], None, id="there are two"),
        pytest.param("amp", [], [Found("new", 110, "elsewhere")], None, id="on another machine"),
        pytest.param("ours", [], [NEW], None, id="the user named the source_id"),
    ],
)
def test_a_new_source_id_is_rejoined_only_where_no_other_bed_can_be_meant(asked, seen_before, found, rejoined):
    finder = Finder(SourceOptions(stream=asked))
    finder.ours = OURS
    finder.note_rivals([OURS, *seen_before])
    assert finder.choose(found) == rejoined
