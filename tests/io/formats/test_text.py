from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.channels.montage import not_watched
from ictal.errors import InputError
from ictal.replay.simulator import Simulation
from tests.io.builders import labels, noise, read, roles

SAMPLES = np.round([noise(1, 250, seed) for seed in range(3)], 2)


def save(path, lines):
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
    return path


def rows(*columns, delimiter=","):
    return [delimiter.join(map(str, row)) for row in zip(*columns, strict=True)]


@given(
    style=st.sampled_from(
        [(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("  ", ","), ("|", ".")]
    ),
    title=st.sampled_from([[], ["Bed 4"], ["# exported, by hand", ""], ["sep=;"], ["Patient: 12", "Gain: 1"]]),
    quote=st.sampled_from(["", '"']),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    flags=st.fixed_dictionaries({name: st.booleans() for name in ("bom", "blank", "trailing", "timed")}),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, style, title, quote, newline, case, flags):
    delimiter, mark = style
    names, columns = ["Fp1", "F7", "T3"], list(SAMPLES)
    if flags["timed"]:
        names, columns = ["Time", *names], [np.round(np.arange(250) / 250, 3), *columns]
    table = [
        map(case, names),
        *([str(value).replace(".", mark) for value in row] for row in zip(*columns, strict=True)),
    ]
    lines = [delimiter.join(quote + cell + quote for cell in row) + delimiter * flags["trailing"] for row in table]
    if flags["blank"]:
        lines[100:100] = ["", delimiter * 2]
    path = tmp_path_factory.mktemp("text") / "eeg.csv"
    path.write_bytes(("\ufeff" * flags["bom"] + newline.join(title + lines)).encode())
    recording, samples = read(path, rate=None if flags["timed"] else 250)
    assert (recording.layout.sampling_rate, labels(recording)) == (250, [case(name) for name in ("Fp1", "F7", "T3")])
    np.testing.assert_array_equal(samples, SAMPLES)


@given(st.text('0123456789,;.-\t \n"#%:eTnatime', max_size=200))
def test_any_text_gives_samples_or_one_line(tmp_path_factory, text):
    path = save(tmp_path_factory.mktemp("text") / "eeg.csv", [text])
    try:
        recording, samples = read(path, rate=100)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
    else:
        assert len(samples) == len(recording.layout.channels) > 0


@pytest.mark.parametrize(
    ("heading", "times"),
    [
        ("time (ms)", np.arange(250) * 4),
        ("timestamp", 1_557_936_053_000 + np.arange(250) * 4),
        ("t_us", np.arange(250) * 4000),
        (None, np.arange(250) / 250),
        ("Date", 46_000.5 + np.arange(250) / 250 / 86400),
        ("Time", [f"23:59:59.{n * 4:03}" if n < 250 else f"00:00:00.{n * 4 - 1000:03}" for n in range(100, 350)]),
        ("Date", [f"2024-05-06 07:08:09.{n * 4:03}" for n in range(250)]),
        ("Time", [f"{59 + n // 125 * -59}:{59 + n // 125 * -59:02}.{(n + 125) % 250 * 4:03}" for n in range(250)]),
        ("Time", [f"10:00:01.{n * 4:03} PM" for n in range(250)]),
        (None, [f"02/03/2026 22:00:01.{n * 4:03}" for n in range(250)]),
    ],
)
def test_a_column_of_times_gives_the_rate_and_is_not_watched(tmp_path, heading, times):
    recording, samples = read(save(tmp_path / "a.csv", [f"{heading},Cz"] * bool(heading) + rows(times, SAMPLES[0])))
    assert (recording.layout.sampling_rate, recording.duration) == (250, 1)
    np.testing.assert_array_equal(samples, SAMPLES[:1])


def test_a_jump_in_the_times_is_a_gap(tmp_path):
    times = 1.7e9 + np.r_[0:2500, 10_000:12_500] / 250
    recording, _ = read(save(tmp_path / "a.csv", ["time,Cz", *rows(times, noise(20, 250))]))
    assert [chunk.start for chunk in recording.chunks()] == pytest.approx([0, 40], abs=0.01)
    assert recording.layout.started == datetime.fromtimestamp(1.7e9, UTC)


@pytest.mark.parametrize(("first", "rate"), [(0, 1000), (0, 250), (1_500_000_000, 250), (1_700_000_000_000, None)])
def test_times_that_go_up_by_one_keep_their_gaps(tmp_path, first, rate):
    times = first + np.r_[0:3000, 9000:12_000]
    recording, _ = read(save(tmp_path / "a.csv", ["time,Cz", *rows(times, noise(6, 1000))]), rate=rate)
    assert [chunk.start * (rate or 1000) for chunk in recording.chunks()] == pytest.approx([0, 9000], abs=2)


def test_the_index_and_numbered_columns_of_pandas_are_no_samples(tmp_path):
    recording, samples = read(save(tmp_path / "a.csv", [",0,1,2", *rows(range(250), *SAMPLES)]), rate=250)
    assert roles(recording) == ["other", "eeg", "eeg", "eeg"]
    np.testing.assert_array_equal(samples[1:], SAMPLES)


@pytest.mark.parametrize("header", [["Fp1 (mV),F7 [mV],T3_mV"], ["Fp1,F7,T3", "mV,mV,mV"], ["Fp1,F7,T3", "-,-,-"]])
def test_units_are_read_from_the_header(tmp_path, header):
    recording, samples = read(save(tmp_path / "a.csv", ["Sampling rate: 250 Hz", *header, *rows(*SAMPLES / 1000)]))
    assert (labels(recording), recording.layout.sampling_rate) == (["Fp1", "F7", "T3"], 250)
    assert bool(recording.notes) == ("-,-,-" in header)
    np.testing.assert_allclose(samples, SAMPLES)


def test_one_column_with_decimal_commas_is_one_channel(tmp_path):
    path = save(tmp_path / "a.txt", [str(value).replace(".", ",") for value in SAMPLES[0]])
    np.testing.assert_array_equal(read(path, rate=250)[1], SAMPLES[:1])


def test_missing_values_keep_their_place_and_a_cut_last_line_is_left_out(tmp_path):
    path = save(tmp_path / "a.csv", ["Fp1,F7,T3", "nan,nan,nan", "#DIV/0!,1.5,2.5", "1.5,,n/a", *rows(*SAMPLES)])
    path.write_text(path.read_text() + "3.5,4")
    recording, samples = read(path, rate=250)
    assert np.isnan(samples[:, :3]).T.tolist() == [[True] * 3, [True, False, False], [False, True, True]]
    assert "truncated" in recording.notes[0]
    np.testing.assert_array_equal(samples[:, 3:], SAMPLES)


@pytest.mark.parametrize(
    ("lines", "rate", "cause"),
    [
        (rows(*SAMPLES), None, "--rate"),
        (["time,Cz", *rows(range(250), SAMPLES[0])], None, "--rate"),
        (["hello", "world"], 250, "no rows of numbers"),
        ([*rows(*SAMPLES), "1.5,oops,2"], 250, "line 251 has 'oops'"),
        (["Fp1,F7,T3", "oops,1.5,2", *rows(*SAMPLES)], 250, "line 2 has 'oops'"),
        (["t,Fp1,F7", *rows(np.arange(250) / 250, ["(3.5)"] * 250, SAMPLES[0])], None, r"line 2 has '\(3.5\)'"),
        ([*rows(*SAMPLES), "1,2,3,4"], 250, "line 251 has 4 columns"),
        (["12,5", "13,25"] * 30, 250, "two channels or one with a decimal comma"),
        (["1,234\t2,345"] * 30, 250, "may mean 2.345 or 2345"),
        (["onset,duration", "1,2"], 250, "annotations"),
        (["1\0002\000"], 250, "UTF-8"),
        ([",".join(["1.5"] * 4000)], 250, "4000 columns .* one channel to a column"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, lines, rate, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.csv", lines), rate=rate)


@pytest.mark.parametrize(
    ("name", "title", "scale"),
    [("S001.txt", [], 1), ("e001.TXT", ["Seizure"], 1), ("Z001.txt", [], 1e-6)],
)
def test_a_bonn_file_needs_no_rate(tmp_path, name, title, scale):
    values = noise(1, 4097).astype(int)
    recording, samples = read(save(tmp_path / name, title + [str(value * scale) for value in values]))
    assert recording.contents.bonn and recording.layout.sampling_rate == 173.61
    np.testing.assert_allclose(samples[0], values)


def test_a_file_that_is_only_named_like_a_bonn_file_keeps_the_rate_given(tmp_path):
    recording, _ = read(save(tmp_path / "S001.txt", rows(SAMPLES[0])), rate=250)
    assert not recording.contents.bonn and recording.layout.sampling_rate == 250


def test_a_length_alone_does_not_make_a_bonn_file(tmp_path):
    with pytest.raises(InputError, match="--rate"):
        read(save(tmp_path / "x.txt", rows(noise(1, 4097).astype(int))))


def test_a_bonn_file_that_is_too_long_is_named_as_one(tmp_path):
    with pytest.raises(InputError, match="4098 samples and a Bonn file has 4097"):
        read(save(tmp_path / "S001.txt", rows(noise(1, 4098))))


@pytest.mark.parametrize("rate", [None, 256])
@pytest.mark.parametrize("first", [0, 200])
def test_stamps_of_whole_seconds_give_the_rate_and_the_gaps(tmp_path, rate, first):
    seconds = np.r_[first : 256 * 20, 256 * 50 : 256 * 60] // 256
    recording, _ = read(save(tmp_path / "a.csv", ["Time,Cz", *rows(seconds, noise(1, len(seconds)))]), rate=rate)
    assert recording.layout.sampling_rate == 256
    assert [segment.start for segment in recording.contents.segments] == pytest.approx([0, 50 - first / 256], abs=0.01)


@pytest.mark.parametrize("heading", ["Zeit", "Time:250Hz"])
def test_a_first_column_that_rises_in_a_line_is_time_under_any_heading(tmp_path, heading):
    recording, _ = read(save(tmp_path / "a.csv", [f"{heading},Cz", *rows(np.arange(250) / 250, SAMPLES[0])]))
    assert (recording.layout.sampling_rate, labels(recording)) == (250, ["Cz"])


def test_a_slow_wave_in_the_first_column_is_not_time(tmp_path):
    wave = np.round(50 * np.sin(2 * np.pi * np.arange(250) / 250), 4)
    np.testing.assert_array_equal(read(save(tmp_path / "a.csv", rows(wave, *SAMPLES)), rate=250)[1][0], wave)


@pytest.mark.parametrize(
    "title", ["Lovelace,Ada,1815-12-10", "Patient:,Ada,Lovelace", "Smith,Mark,Bed 4", "Ada,King,Lovelace\nGain: 1"]
)
def test_a_title_as_wide_as_the_table_does_not_put_a_person_into_the_labels(tmp_path, title):
    recording, samples = read(save(tmp_path / "a.csv", [title, *rows(*SAMPLES)]), rate=250)
    assert labels(recording) == ["1", "2", "3"]
    np.testing.assert_array_equal(samples, SAMPLES)


def test_a_micro_sign_in_another_code_page_leaves_the_label_whole(tmp_path):
    (tmp_path / "a.csv").write_text("\n".join(["Fp1 (µV),F7 (µV),T3 (µV)", *rows(*SAMPLES)]), "cp1252")
    recording, _ = read(tmp_path / "a.csv", rate=250)
    assert (labels(recording), recording.notes) == (["Fp1", "F7", "T3"], ())


def test_a_title_that_is_mostly_numbers_is_not_a_sample(tmp_path):
    _, samples = read(save(tmp_path / "a.csv", ["Session,2021,3", "Fp1,F7,T3", *rows(*SAMPLES)]), rate=250)
    np.testing.assert_array_equal(samples, SAMPLES)


@pytest.mark.parametrize(
    ("form", "first", "known"),
    [
        ("%d/%m/%Y %H:%M:%S", datetime(2026, 3, 2, 22, 0, 1), False),
        ("%d/%m/%Y %H:%M:%S", datetime(2026, 3, 2, 23, 59, 56), True),
        ("%m/%d/%Y %I:%M:%S %p", datetime(2026, 3, 2, 23, 59, 56), True),
        ("%m/%d/%y %H:%M:%S", datetime(2026, 3, 22, 22, 0, 1), True),
        ("%d.%m.%Y %H:%M:%S", datetime(2026, 3, 2, 22, 0, 1), True),
        ("%d-%b-%Y %H:%M:%S", datetime(2026, 3, 2, 22, 0, 1), True),
        ("%Y-%m-%dT%H:%M:%S%z", datetime(1965, 3, 2, 22, 0, 1, tzinfo=UTC), True),
    ],
)
def test_dates_are_read_as_people_write_them_and_never_guessed(tmp_path, form, first, known):
    times = [f"{first + timedelta(seconds=n // 100):{form}}" for n in range(1000)]
    recording, _ = read(save(tmp_path / "a.csv", ["Time,Cz (uV)", *rows(times, noise(10, 100))]))
    assert (recording.layout.sampling_rate, recording.duration) == (100, 10)
    assert (recording.layout.started, len(recording.notes)) == ((first, 0) if known else (None, 1))


def test_headings_that_look_like_no_channels_are_taken_when_named(tmp_path):
    path = save(tmp_path / "a.csv", ["links,rechts,Mitte", *rows(*SAMPLES)])
    assert labels(read(path, rate=250)[0]) == ["1", "2", "3"]
    assert roles(read(path, rate=250, eeg=("links,rechts",))[0]) == ["eeg", "eeg", "other"]


EIGHT = np.round([noise(3, 250, seed) for seed in range(8)], 1)
COUNT, UNIX, ZERO = np.arange(750) % 256, 1.7e9 + np.arange(750) / 250, np.zeros(750)
SITES = ["TP9", "AF7", "AF8", "TP10"]


def cyton_card():
    counts = np.rint(EIGHT.T / 0.02235174).astype(int) % (1 << 24)
    for number, row in zip(COUNT, counts, strict=True):
        yield ",".join([f"{number:02X}", *(f"{count:06X}" for count in row)]) + ",0010,FFF0,1FA0" * int(
            number % 10 == 8
        )
    yield from ["%Total time mS:", "00000BB8", "00," + ",".join(["ABCDEF"] * 8), "\0\0\0"]


def mind_monitor():
    yield ",".join(
        ["TimeStamp", *(f"{kind}_{site}" for kind in ("Delta", "RAW") for site in SITES), "Battery,Elements"]
    )
    for n, row in enumerate(rows(*EIGHT[4:] / 100, *EIGHT[:4], ZERO)):
        yield (time := f"2026-03-02 22:00:{n / 250:06.3f}") + f",{row}"
        yield from [time + "," * 10 + "/muse/elements/blink"] * (n % 100 == 1)


@pytest.mark.parametrize(
    ("lines", "rate", "channels"),
    [
        (list(cyton_card()), None, 8),
        ([row + ",0.004,0.91,0.404" * (n % 10 == 8) for n, row in enumerate(rows(COUNT, *EIGHT))], 250, 8),
        (rows(COUNT, *EIGHT, *EIGHT[:3] / 100), 250, 8),
        (rows(COUNT, *EIGHT, *EIGHT[:3] / 100, *[ZERO] * 10, UNIX, ZERO, delimiter="\t"), None, 8),
        (rows(COUNT, *EIGHT[:4], *EIGHT[:3], *[ZERO] * 5, UNIX, ZERO, delimiter="\t"), None, 4),
        (list(mind_monitor()), None, 4),
        (
            [
                "title:Ada, start timestamp:1700000000, headset type:EPOCX, sampling rate:eeg_250;mot_32, samples:750",
                "Timestamp,EEG.Counter,EEG.AF3,EEG.F7,EEG.RawCq,CQ.AF3,POW.AF3.Theta",
                *rows(UNIX, COUNT, *EIGHT[:3], ZERO + 4, [1.5 if n % 16 == 0 else "" for n in range(750)]),
            ],
            None,
            2,
        ),
        (
            [
                "title:Ada, recorded:21.11.17 16.17, sampling:250, subject:Ada, labels:COUNTER AF3 F7 CQ_AF3, chan:4",
                *rows(COUNT, *EIGHT[:3], delimiter=", "),
            ],
            None,
            2,
        ),
    ],
    ids=["card", "card in uV", "card in full", "Cyton", "Ganglion", "Mind Monitor", "EmotivPRO", "TestBench"],
)
def test_a_headsets_file_gives_its_eeg_alone(tmp_path, lines, rate, channels):
    recording, samples = read(save(tmp_path / "a.csv", lines), rate=rate)
    assert (recording.layout.sampling_rate, recording.duration) == (250, 3)
    np.testing.assert_allclose(samples[recording.layout.rows("eeg")], EIGHT[:channels], atol=0.02)


@pytest.mark.parametrize("title", ["Smith, T", "Smith, I", "Charles, Temple", "John Smith 45", "John S", "Ada Byron"])
def test_a_name_is_no_heading(tmp_path, title):
    width = title.count(",") + 1
    recording, _ = read(save(tmp_path / "a.csv", [title, *rows(*SAMPLES[:width])]), rate=250)
    assert labels(recording) == ["1", "2"][:width]


@pytest.mark.parametrize(
    "header", ["LH1,LH2", "I,II", "Channel 1,Channel 2", "left temporal,Right", "ECG,Atmung", "x,y"]
)
def test_headings_need_not_be_electrodes(tmp_path, header):
    assert labels(read(save(tmp_path / "a.csv", [header, *rows(*SAMPLES[:2])]), rate=250)[0]) == header.split(",")


@pytest.mark.parametrize(
    "title",
    [
        *("Ada Byron,EEG", "Byron,EEG", "Ada Byron,Fp1 study", "Chan,Li", "Li,Wu,Xi"),
        *("EEG of Ada Byron", "Ada Byron EEG", "Mark Thornton", "Ada Chan", "AdaByron01"),
    ],
)
def test_a_name_beside_a_word_of_the_field_is_no_heading(tmp_path, title):
    width = title.count(",") + 1
    recording, _ = read(save(tmp_path / "a.csv", [title, *rows(*SAMPLES[:width])]), rate=250)
    assert labels(recording) == ["1", "2", "3"][:width]


@pytest.mark.parametrize(
    "header",
    [
        *("EEG", "EEG,EMG,Laser", "EEG,Resp belt", "EEG Fp1-Ref,EEG F7-Ref", "Hippocampus,Amygdala", "LTemp1,LTemp2"),
        *("EEG 1,EEG 2", "A'1,A'2", "LH 1,LH 2", "EEG left,ECG lead II", "C3,Atmung", "EXG Channel 0,EXG Channel 1"),
    ],
)
def test_ordinary_headings_are_kept(tmp_path, header):
    names = header.split(",")
    assert labels(read(save(tmp_path / "a.csv", [header, *rows(*SAMPLES[: len(names)])]), rate=250)[0]) == names


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["1x.5", *rows(SAMPLES[0])], "line 1 has '1x.5'"),
        (["EEG", "O.5", *rows(SAMPLES[0])], "line 2 has 'O.5'"),
        (["C3,C4", "--3,2.5", *rows(*SAMPLES[:2])], "line 2 has '--3'"),
        (["C3,C4", "about 1.5,2.5", *rows(*SAMPLES[:2])], "line 2 has 'about 1.5'"),
        (["C3,C4,Cz", *rows(SAMPLES[0], ["over"] * 250, SAMPLES[1])], "line 2 has 'over'"),
        (["time,site,value", *rows(np.arange(250) // 2 / 250, ["C3", "C4"] * 125, SAMPLES[0])], "different channels"),
        (rows(*SAMPLES.T), "250 columns and only 3 rows"),
    ],
    ids=[
        "first value",
        "first under a heading",
        "first of two",
        "with a word",
        "a channel of text",
        "long",
        "transposed",
    ],
)
def test_no_sample_or_channel_is_lost_in_silence(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.csv", lines), rate=250)


@pytest.mark.parametrize("width", [1, 3])
def test_a_dropout_that_pandas_wrote_keeps_its_place(tmp_path, monkeypatch, width):
    monkeypatch.setattr("ictal.io.formats.text._BATCH_CHARACTERS", 100)
    expected = SAMPLES[:width].copy()
    expected[:, 100:200] = np.nan
    table = pd.DataFrame(np.vstack([expected.T, np.full((20, width), np.nan)]), columns=["C3", "C4", "Cz"][:width])
    table.to_csv(tmp_path / "a.csv", index=False)
    np.testing.assert_array_equal(read(tmp_path / "a.csv", rate=250)[1], expected)


@pytest.mark.parametrize(
    ("title", "rate"),
    [
        *((f"Sampling rate: {text} Hz", 1000) for text in ("1,000", "1 000", "1.000", "1e3", "1.000 k")),
        ("fs = 173,61", 173.61),
        ("fs = 250.000", 250),
        ("Motion sample rate: 100 Hz\nEEG sample rate: 256 Hz", 256),
    ],
)
def test_a_stated_rate_is_read_as_it_is_meant(tmp_path, title, rate):
    assert read(save(tmp_path / "a.csv", [title, "C3,C4,Cz", *rows(*SAMPLES)]))[0].layout.sampling_rate == rate


@pytest.mark.parametrize("filler", [",", "nan,nan"])
def test_many_short_dropouts_do_not_move_later_times_in_silence(tmp_path, filler):
    lines = [filler if number % 25 == 9 else line for number, line in enumerate(rows(*SAMPLES[:2]))]
    recording, samples = read(save(tmp_path / "a.csv", ["C3,C4", *lines]), rate=250)
    assert (samples.shape[1], "10 scattered empty rows" in str(recording.notes)) == (
        (240, True) if filler == "," else (250, False)
    )


def test_the_row_numbers_of_r_do_not_shift_the_labels(tmp_path):
    recording, _ = read(save(tmp_path / "a.txt", ["C3 C4 Cz", *rows(range(1, 251), *SAMPLES, delimiter=" ")]), rate=250)
    assert (labels(recording)[1:], roles(recording)) == (["C3", "C4", "Cz"], ["other", "eeg", "eeg", "eeg"])


def test_reads_what_rdsamp_prints(tmp_path):
    times = [f"'0:{n / 250:06.3f}'" for n in range(250)]
    lines = ["'Elapsed time','C3','ECG'", "'hh:mm:ss.mmm','uV','uV'", *rows(times, *SAMPLES[:2])]
    recording, _ = read(save(tmp_path / "a.csv", lines))
    assert (recording.layout.sampling_rate, labels(recording)) == (250, ["C3", "ECG"])


def test_a_late_remark_is_no_garbled_number(tmp_path):
    remarks = [""] * 700 + ["eyes closed"] + [""] * 49
    recording, _ = read(save(tmp_path / "a.csv", ["C3,C4,Comment", *rows(*EIGHT[:2], remarks)]), rate=250)
    assert (recording.duration, roles(recording)) == (3, ["eeg", "eeg", "other"])


def test_times_that_cannot_be_read_are_named(tmp_path):
    recording, _ = read(save(tmp_path / "a.csv", ["time,C3,C4", *rows(["Mon at ten"] * 250, *SAMPLES[:2])]), rate=250)
    assert "no gap can be seen" in recording.notes[0]


def test_a_row_of_dashes_names_no_channel(tmp_path):
    recording, _ = read(save(tmp_path / "a.csv", ["EEG 1,EEG 2", "-,-", *rows(*SAMPLES[:2])]), rate=250)
    assert labels(recording) == ["EEG 1", "EEG 2"]


@pytest.mark.parametrize(("width", "index"), [(1, False), (2, False), (1, True)])
def test_the_numbers_that_pandas_puts_over_few_columns_are_no_sample(tmp_path, width, index):
    pd.DataFrame(SAMPLES[:width].T).to_csv(tmp_path / "a.csv", index=index)
    recording, samples = read(tmp_path / "a.csv", rate=250)
    np.testing.assert_array_equal(samples[recording.layout.rows("eeg")], SAMPLES[:width])
    assert "taken for column numbers" in recording.notes[0]


def test_a_first_zero_among_whole_numbers_stays_a_sample(tmp_path):
    values = np.r_[0, SAMPLES[0].astype(int)]
    recording, samples = read(save(tmp_path / "a.csv", rows(values)), rate=250)
    np.testing.assert_array_equal(samples[0], values)
    assert "taken for a sample" in recording.notes[0]


@pytest.mark.parametrize("header", [[], ["time,Cz"]])
def test_dates_without_separators_do_not_pass_for_seconds(tmp_path, header):
    times = [f"{datetime(2026, 3, 2, 23, 59, 59) + timedelta(seconds=n / 100):%Y%m%d%H%M%S.%f}" for n in range(250)]
    with pytest.raises(InputError, match=r"20260302235959.*no separators"):
        read(save(tmp_path / "a.csv", header + rows(times, SAMPLES[0])), rate=100)
    recording, _ = read(save(tmp_path / "a.csv", ["date,time,Cz", *rows(times, np.arange(250) / 100, SAMPLES[0])]))
    assert (recording.duration, labels(recording)) == (2.5, ["Cz"])


@pytest.mark.parametrize(("form", "cut"), [("%H%M%S.%f", 99), ("%H%M%S%f", 9)])
@pytest.mark.parametrize("hour", [9, 23])
def test_times_of_day_without_separators_do_not_pass_for_seconds(tmp_path, form, cut, hour):
    start = datetime(2026, 3, 2, hour, 59, 59)
    times = [f"{start + timedelta(seconds=n / 100):{form}}"[:cut] for n in range(250)]
    with pytest.raises(InputError, match="times of day without separators"):
        read(save(tmp_path / "a.csv", ["time,Cz", *rows(times, SAMPLES[0])]))


def test_seconds_with_a_gap_of_forty_are_seconds(tmp_path):
    times = np.r_[58.75:60:0.01, 100:101.25:0.01][:250].round(2)
    assert read(save(tmp_path / "a.csv", ["time,Cz", *rows(times, SAMPLES[0])]))[0].duration == pytest.approx(42.5)


@pytest.mark.parametrize("name", ["Jane Doe", "DOE_JANE", "Jane Doe EEG"])
def test_a_name_among_real_headings_is_no_label(tmp_path, name):
    path = save(tmp_path / "a.csv", [f"time,Cz,{name} (uV)", *rows(np.arange(250) / 250, *SAMPLES[:2])])
    recording, _ = read(path)
    assert (labels(recording), roles(recording)) == (["Cz", "Unnamed 3"], ["eeg", "eeg"])
    assert not not_watched([*Simulation(ecg=False).layout.channels, recording.layout.channels[1]])
    assert "column 3 may name a person" in recording.notes[0] and "doe" not in str(recording.notes).lower()
    assert labels(read(path, eeg=(name,))[0]) == ["Cz", name]


@pytest.mark.parametrize("rate", [None, 250])
@pytest.mark.parametrize(("heading", "step"), [("time", 0.004), ("time (ms)", 4), ("", 0.004)])
def test_lost_packets_leave_the_rate_and_the_times_alone(tmp_path, heading, step, rate):
    kept = np.repeat(np.r_[True, np.random.default_rng(0).random(198) > 0.2, True], 12)
    samples = noise(10, 250)[:2400].round(2)
    lines = rows(np.round(np.arange(2400) * step, 3)[kept], samples[kept])
    recording, _ = read(save(tmp_path / "a.csv", [f"{heading},Cz (uV)", *lines]), rate=rate)
    assert recording.layout.sampling_rate == 250 and len(recording.notes) == 1 and "were lost" in recording.notes[0]
    np.testing.assert_array_equal(recording.read(2, 8).samples[0], np.where(kept, samples, np.nan)[500:2000])


@pytest.mark.parametrize("repeated", [12, 1000])
def test_rows_that_are_there_twice_are_read_once(tmp_path, repeated):
    samples = noise(10, 250).round(2)
    lines = rows(np.arange(2500) / 250, samples)
    recording, _ = read(save(tmp_path / "a.csv", ["time,Cz (uV)", *lines[:1500], *lines[1500 - repeated :]]))
    assert recording.layout.sampling_rate == 250 and recording.notes[0].startswith(f"{repeated} rows repeat")
    np.testing.assert_array_equal(recording.read(0, 20).samples[0], samples)


def test_other_samples_at_the_same_times_are_kept(tmp_path):
    lines = rows(np.r_[0:1500, 500:1500] / 250, noise(10, 250))
    recording, _ = read(save(tmp_path / "a.csv", ["time,Cz (uV)", *lines]))
    assert (recording.layout.sampling_rate, recording.duration) == (250, 10) and "jump back" in recording.notes[0]


def test_the_unit_is_told_though_lost_samples_leave_only_scraps(tmp_path):
    kept, samples = np.random.default_rng(0).random(5000) > 0.2, noise(20, 250)
    lines = rows(np.arange(5000)[kept] / 250, samples[kept] / 1e6)
    np.testing.assert_allclose(read(save(tmp_path / "a.csv", ["time,Cz", *lines]))[1][0], samples[kept])
