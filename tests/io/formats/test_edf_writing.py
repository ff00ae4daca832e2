"""Every EDF and BDF that ictal writes has to satisfy pyedflib, the strictest reader there is."""

from dataclasses import replace
from datetime import datetime

import edfio
import mne
import numpy as np
import pyedflib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ictal.errors import InputError
from ictal.io.contents import Annotation, Contents, Segment, Signal
from ictal.io.finding import open_recording
from ictal.io.formats.edf import EdfWriter, output, write_annotations
from tests.io.builders import noise


def contents_of(samples, rate=128, unit="uV", **more):
    samples = np.atleast_2d(samples)
    return Contents(
        signals=[Signal(f"C{row}", unit) for row in range(len(samples))],
        frame_rate=rate,
        read=lambda first, stop: samples[:, first:stop],
        **{"segments": [Segment(0.0, 0, samples.shape[1])]} | more,
    )


def write(folder, contents, **options):
    writer = EdfWriter(contents, "test", **options)
    writer.write(path := folder / f"out{writer.suffix}")
    return path


def strictly(path, digital=False):
    with pyedflib.EdfReader(str(path)) as reader:
        return [reader.readSignal(row, digital=digital) for row in range(reader.signals_in_file)]


@settings(max_examples=40, deadline=None)
@given(
    rate=st.sampled_from([64, 173.61, 199.99, 250, 256, 500.6, 1000 / 3, 2048, 12.8]),
    started=st.datetimes(datetime(1985, 1, 1), datetime(2084, 1, 1)),
    length=st.integers(1, 9000),
    bdf=st.booleans(),
)
def test_any_rate_and_start_is_valid(tmp_path_factory, rate, started, length, bdf):
    samples = np.round(noise(1, length) / 0.25) * 0.25
    marks = [Annotation(0.1, 0.2, "Anfall ü\x14")]
    contents = contents_of(samples, rate, started=started, annotations=lambda: marks)
    path = write(tmp_path_factory.mktemp("edf"), contents, bdf=bdf)
    with pyedflib.EdfReader(str(path)) as reader:
        assert reader.getSampleFrequency(0) == pytest.approx(rate, rel=1e-6)
        np.testing.assert_allclose(reader.readSignal(0)[:length], samples, atol=1e-4)
        read = {text: (onset, duration) for onset, duration, text in zip(*reader.readAnnotations(), strict=True)}
        assert read["Anfall ü "] == pytest.approx((0.1, 0.2), abs=1e-6)
    assert open_recording(path).layout.started == started


@pytest.mark.parametrize(
    ("kind", "signal", "limit"), [(edfio.Edf, edfio.EdfSignal, 1 << 15), (edfio.Bdf, edfio.BdfSignal, 1 << 23)]
)
def test_a_copy_keeps_every_bit(tmp_path, kind, signal, limit):
    random = np.random.default_rng(0)
    ranges = {"physical_range": (-262144, 262143), "digital_range": (-limit, limit - 1)}
    source = kind([signal(random.uniform(-262144, 262143, 5 * rate), rate, **ranges) for rate in (256, 3)])
    source.write(original := tmp_path / f"in.{kind.__name__.lower()}")
    path = write(tmp_path, open_recording(original).contents)
    assert path.suffix == original.suffix
    for ours, theirs in zip(strictly(path, digital=True), source.signals, strict=True):
        np.testing.assert_array_equal(ours, theirs.digital)


@pytest.mark.parametrize(
    ("samples", "suffix", "error"),
    [
        (np.repeat([0, 1, 16, 255, 3], 128), ".edf", 1e-9),
        (np.repeat([0, 7, 70_001], 128), ".bdf", 1e-9),
        ((np.round(noise(20, size=300)) * 0.0977).astype(np.float32), ".edf", 1e-3),
        (np.r_[np.round(noise(20), 1)[1:], 187_500], ".bdf", 1e-3),
        (noise(20), ".bdf", 1e-4),
    ],
)
def test_steps_are_kept_in_as_few_bits_as_hold_them(tmp_path, samples, suffix, error):
    path = write(tmp_path, contents_of(samples))
    assert path.suffix == suffix
    np.testing.assert_allclose(strictly(path)[0], samples, atol=error, rtol=0)


def test_volts_and_gaps_are_as_mne_expects_them(tmp_path):
    samples = noise(4) / 1e6
    contents = contents_of(samples, unit="V", segments=[Segment(0, 0, 256), Segment(5, 256, 512)])
    raw = mne.io.read_raw(write(tmp_path, contents), verbose="error")
    assert [(mark["onset"], mark["duration"], mark["description"]) for mark in raw.annotations] == [
        (2, 3, "BAD_no_data")
    ]
    np.testing.assert_allclose(raw.get_data()[0], np.insert(samples, 256, [samples[255]] * 384), atol=1e-10)


def test_a_gap_of_months_is_refused(tmp_path):
    with pytest.raises(InputError, match="gaps"):
        write(tmp_path, contents_of(noise(2), 2048, segments=[Segment(0, 0, 128), Segment(2e7, 128, 256)]))


def test_thousands_of_annotations_are_all_kept(tmp_path):
    marks = [Annotation(n / 100, 0, "N" * (1 + n % 7)) for n in range(2000)]
    path = write(tmp_path, replace(contents_of(noise(20)), annotations=lambda: marks))
    assert [tuple(mark) for mark in edfio.read_bdf(path).annotations] == marks and strictly(path)


@pytest.mark.parametrize("started", [None, datetime(1960, 5, 1, 3), datetime(2024, 5, 1, 23, 59, 59, 955468)])
@pytest.mark.parametrize("marks", [[], [(2.0, 40.0, "seizure")]])
def test_a_file_of_annotations_alone(tmp_path, started, marks):
    write_annotations(path := tmp_path / "a.edf", marks, started)
    with pyedflib.EdfReader(str(path)) as reader:
        assert list(zip(*reader.readAnnotations(), strict=True)) == marks
    output("annotations").check(path)
    with pytest.raises(InputError, match="not a denoised recording that ictal wrote"):
        output("denoised").check(path)
