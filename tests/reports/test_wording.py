import pytest

from ictal.events import ChannelOut
from ictal.model.file import load_model
from ictal.reports.wording import events_text, meaning, score_text


@pytest.mark.parametrize("model", ["scalp", "bonn", "paper"])
def test_every_input_of_a_shipped_model_can_be_said_in_words(model):
    assert [name for name in load_model(model).classifier.inputs if not meaning(name).partition(",")[0]] == []


def test_the_words_name_the_band_or_the_mode():
    assert (meaning("rise_5hz"), meaning("recent_amplitude3")) == ("5 Hz against baseline", "amplitude of IMF 3")


def test_the_words_say_where_on_the_head():
    assert meaning("side_mid_rise_3s") == "3–10 Hz against baseline, beyond the other side"


def test_a_score_is_never_rounded_to_certainty():
    assert [score_text(score) for score in (0.5, 0.9981, 0.999999)] == ["0.50", "0.9981", "over 0.9999"]


def test_electrodes_that_go_together_are_one_line():
    out = [ChannelOut(source="", time=1, channel=name, reason="flat") for name in ("C3", "C4")]
    assert events_text(out) == "Electrodes C3, C4 are left out: flat"
