from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.errors import InputError
from ictal.io.stream_info import describe


def xml(source_id="1", count="2", rate="250", factor="1", label="Cz"):
    source_id, count, rate, factor, label = map(escape, (source_id, count, rate, factor, label))
    channel = f"<channel><label>{label}</label><unit>mV</unit><scaling_factor>{factor}</scaling_factor></channel>"
    fields = f"<source_id>{source_id}</source_id><channel_count>{count}</channel_count>"
    return f"<info>{fields}<nominal_srate>{rate}</nominal_srate><desc><channels>{channel}</channels></desc></info>"


def test_a_short_list_of_channels_is_filled_up_and_factors_join_the_unit():
    stream = describe(xml(factor="0.5"))
    assert (stream.labels, stream.units) == (("Cz", "2"), ("500 uV", ""))


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("BrainAmp-0_SR-500", "BrainAmp-0_SR-1000", True),
        ("-4417843193526370583", "812345678901234567", True),
        ("Muse00:55:DA:B0:00:01", "Muse00:55:DA:B0:00:02", False),
        ("20240101", "20240102", False),
    ],
)
def test_an_amplifier_is_known_again_by_the_lasting_part_of_its_id(before, after, same):
    assert (describe(xml(before)).identity == describe(xml(after, rate="500")).identity) == same


@given(*[st.text() | st.floats().map(str) | st.integers(-1, 9).map(str)] * 5)
def test_any_fields_give_a_description_or_an_input_error(source_id, count, rate, factor, label):
    try:
        stream = describe(xml(source_id, count, rate, factor, label))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert len(stream.labels) == len(stream.units) == len(stream.roles()) == int(count)
