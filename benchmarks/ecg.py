"""What the ECG denoiser gains on a band-pass, how much of that is ICA's, and what it does to clean leads and beats.

The first 13 minutes of the MIT-BIH records and the first five of each noise had most part in tuning, and are left out.
An argument runs one part: 1 for separate noises, 2 for beats, rhythms and clean leads, 3 for shared noise.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import wfdb
from scipy.signal import butter, resample_poly, sosfiltfilt
from sklearn.decomposition import FastICA
from sleepecg import compare_heartbeats, detect_heartbeats, get_toy_ecg

from benchmarks.common import data_folder, print_table
from ictal import denoise_ecg
from ictal.ecg.ica import noise_projection
from ictal.io.finding import open_recording
from ictal.signals import Floats
from tests.ecg.hearts import ARRHYTHMIAS, arrhythmia, heart, sinus

WARM_UP_S = 10
LENGTH_S = 120
UNTUNED_S, UNTUNED_NOISE_S = 900, 300
MIT_RATE = 360
NOISES = {"white": "white", "muscle": "ma", "electrode": "em"}
CONDITIONS = [(noise, decibels) for noise in NOISES for decibels in (0, 6)]
PTB = "ptb/s0010_re"
ZYMA = "scalp/awake/sub-mat03/eeg/sub-mat03_run-1_eeg.edf"
generator = np.random.default_rng(0)


@cache
def read(name: str) -> tuple[Floats, float]:
    if name == "208":
        lead, rate = get_toy_ecg()
        return lead[None] * 1000, rate
    recording = open_recording(data_folder() / (name if name.endswith(".edf") else f"ecg/{name}"))
    rows = recording.layout.rows("ecg") or slice(None)
    return np.hstack([chunk.samples[rows] for chunk in recording.chunks()]), recording.layout.sampling_rate


def high_pass(signal: Floats, rate: float) -> Floats:
    return sosfiltfilt(butter(2, 0.5, "highpass", fs=rate, output="sos"), signal)


def band_pass(signal: Floats, rate: float) -> Floats:
    return sosfiltfilt(butter(4, (0.5, 40), "bandpass", fs=rate, output="sos"), signal)


def excerpt(name: str, rows: list[int], start_s: int = 0, length_s: int = LENGTH_S) -> tuple[Floats, float]:
    leads, rate = read(name)
    return high_pass(leads[rows, round(start_s * rate) : round((start_s + length_s) * rate)], rate), rate


def noise(kind: str, length: int, rate: float) -> Floats:
    """With an RMS of 1, from a random stretch of either channel."""
    if kind == "white":
        return generator.normal(size=length)
    recorded = read(f"noise/{NOISES[kind]}")[0][generator.integers(2), UNTUNED_NOISE_S * MIT_RATE :]
    whole = high_pass(resample_poly(recorded - recorded.mean(), round(rate), MIT_RATE), rate)
    stretch = whole[generator.integers(len(whole) - length) :][:length]
    return stretch / stretch.std()


def with_noise(clean: Floats, rate: float, kind: str, decibels: float) -> Floats:
    return np.array([lead + noise(kind, len(lead), rate) * lead.std() * 10 ** (-decibels / 20) for lead in clean])


def snr(clean: Floats, result: Floats, rate: float) -> float:
    """In dB after the warm-up, as the mean over the leads."""
    clean, result = (each[:, round(WARM_UP_S * rate) :] for each in (clean, result))
    return float(np.mean(10 * np.log10((clean**2).sum(axis=1) / ((result - clean) ** 2).sum(axis=1))))


def real_leads() -> None:
    print("Real leads, each with noise of its own: dB above the band-pass\n")
    cases = [
        ("101 MLII", "mitdb/101", [0], UNTUNED_S),
        ("Zyma 03", ZYMA, [0], 0),
        ("PTB V2", PTB, [7], 0),
        ("100 MLII", "mitdb/100", [0], UNTUNED_S),
        ("119 MLII", "mitdb/119", [0], UNTUNED_S),
        ("208 MLII, tuned on", "208", [0], 0),
        ("PTB II and V5", PTB, [1, 10], 0),
        ("100, both", "mitdb/100", [0, 1], UNTUNED_S + LENGTH_S),
        ("119, both", "mitdb/119", [0, 1], UNTUNED_S + LENGTH_S),
    ]
    rows = []
    for label, name, leads, start_s in cases:
        clean, rate = excerpt(name, leads, start_s)
        gains, without_ica = np.zeros((2, 3, len(CONDITIONS)))
        for repeat, column in np.ndindex(gains.shape):
            noisy = with_noise(clean, rate, *CONDITIONS[column])
            usual = snr(clean, band_pass(noisy, rate), rate)
            gains[repeat, column] = snr(clean, denoise_ecg(noisy, rate), rate) - usual
            alone = (
                gains[repeat, column] + usual
                if len(leads) == 1
                else snr(clean, denoise_ecg(noisy, rate, ica=False), rate)
            )
            without_ica[repeat, column] = alone - usual
        figures = (*gains.mean(axis=0), gains.mean(), gains.mean() - without_ica.mean())
        rows.append([label, *(f"{figure:z.1f}" for figure in figures)])
    print_table(["Leads", *(f"{kind}, {decibels} dB" for kind, decibels in CONDITIONS), "Mean", "ICA's part"], rows)


def fast_ica(mixed: Floats) -> Floats:
    ica = FastICA(2, random_state=0)
    components = ica.fit_transform(mixed.T)
    peaked = np.argmax((components**4).mean(axis=0))
    return np.outer(ica.mixing_[:, peaked], components[:, peaked])


def shared_noise() -> None:
    print("One noise source at 0 dB, shared by the leads: dB, as the mean (and the least) of the runs\n")
    runs: dict[str, list[list[float]]] = {}
    for record, start_s in np.ndindex(3, 5):
        lead, rate = excerpt(f"mitdb/{(100, 101, 119)[record]}", [0], UNTUNED_S + LENGTH_S * start_s)
        mixing = np.eye(2) + np.fliplr(np.diag(generator.uniform(0.3, 0.8, 2) * generator.choice([-1, 1], 2)))
        clean = mixing[:, :1] * lead
        noisy = clean + mixing[:, 1:] * noise("white", lead.size, rate) * lead.std()
        runs.setdefault("The paper's 2 × 2", []).append(
            [*scores(clean, noisy, rate), snr(clean, fast_ica(noisy), rate)]
        )
    clean, rate = excerpt(PTB, list(range(12)))
    for kind in [*NOISES] * 5:
        spread = np.outer(generator.normal(size=12), noise(kind, clean.shape[1], rate))
        noisy = clean + spread * clean.std() / spread.std()
        runs.setdefault(f"PTB, 12 leads, {kind}", []).append(scores(clean, noisy, rate))
    rows = [
        [name, *[*(f"{np.mean(each):.1f} ({min(each):.1f})" for each in zip(*results, strict=True)), ""][:5]]
        for name, results in runs.items()
    ]
    print_table(["Case", "Band-pass", "Without ICA", "`denoise_ecg`", "SIIO-ICA, whole", "FastICA, whole"], rows)


def scores(clean: Floats, noisy: Floats, rate: float) -> list[float]:
    projection = noise_projection(noisy, rate)
    separated = noisy if projection is None else noisy - projection @ noisy
    results = band_pass(noisy, rate), denoise_ecg(noisy, rate, ica=False), denoise_ecg(noisy, rate), separated
    return [snr(clean, result, rate) for result in results]


def clean_leads() -> None:
    print("Whole records as they are: dB against the input, both high-passed at 0.5 Hz\n")
    rows = []
    for name in ("mitdb/100", "mitdb/101", "mitdb/119", "208", PTB, ZYMA):
        leads, rate = read(name)
        pairs = zip(high_pass(leads, rate), high_pass(denoise_ecg(leads, rate), rate), strict=True)
        each = [f"{min(99, snr(before[None], after[None], rate)):.0f}" for before, after in pairs]
        rows.append([Path(name).stem, ", ".join(each)])
    print_table(["Record", "Each lead"], rows)


def beats() -> None:
    print("Beats of the last 15 minutes of MLII, with noise at 0 dB\n")
    rows = []
    for record in ("100", "101", "119"):
        clean, rate = excerpt(f"mitdb/{record}", [0], UNTUNED_S, 900)
        marks = wfdb.read_annotations(data_folder() / f"ecg/mitdb/{record}.atr")
        places, kinds = marks.sample - round(UNTUNED_S * rate), np.array(marks.symbol)
        wanted = np.isin(kinds, list("NAVQ")) & (places > 0) & (places < clean.size - rate)
        ectopic = places[wanted & (kinds == "V"), None] + np.arange(-36, 130)
        for kind in ("no", *NOISES):
            pieces = np.array_split(clean, 6, axis=1)
            noisy = clean if kind == "no" else np.hstack([with_noise(piece, rate, kind, 0) for piece in pieces])
            results = noisy[0], band_pass(noisy, rate)[0], denoise_ecg(noisy, rate)[0]
            found = [
                compare_heartbeats(detect_heartbeats(each[: -round(rate)], rate), places[wanted], 54)
                for each in results
            ]
            true = clean[0, ectopic]
            sizes = [(true * result[ectopic]).sum(axis=1) / (true**2).sum(axis=1) for result in results]
            size = [f"{each.min():.2f} ({(each < 0.7).sum()})" if len(each) else "" for each in sizes]
            rows.append([record, kind, *(len(each.FP) + len(each.FN) for each in found), *size])
    titles = ["Least size, noisy", "Band-pass", "Cleaned"]
    print_table(["Record", "Noise", "Errors, noisy", "Band-pass", "Cleaned", *titles], rows)


def wave_size(name: str, condition: tuple[str, int], start_s: int, end_s: int) -> float:
    """Of an arrhythmia that takes over from sinus rhythm at `start_s`, leaving out its first `WARM_UP_S`."""
    clean, waves = arrhythmia(name, end_s, seed=1, rate=MIT_RATE)
    clean[: start_s * MIT_RATE] = heart(sinus(end_s), end_s, rate=MIT_RATE, p_wave=0.15)[: start_s * MIT_RATE]
    noisy, scored = with_noise(clean[None], MIT_RATE, *condition)[0], slice((start_s + WARM_UP_S) * MIT_RATE, None)
    lost, waves = (band_pass(noisy, MIT_RATE) - denoise_ecg(noisy, MIT_RATE))[scored], waves[scored]
    return 1 - lost @ waves / (waves @ waves)


def rhythms() -> None:
    print("Simulated rhythms under noise: the size of their waves (and after sinus rhythm), the band-pass's as 1\n")
    steady, after_sinus = (
        [[wave_size(name, condition, *times) for condition in CONDITIONS] for name in ARRHYTHMIAS]
        for times in ((0, LENGTH_S), (45, 90))
    )
    rows = [
        [name[0].upper() + name[1:], *(f"{size:.2f} ({later:.2f})" for size, later in zip(*sizes, strict=True))]
        for name, *sizes in zip(ARRHYTHMIAS, steady, after_sinus, strict=True)
    ]
    print_table(["Rhythm", *(f"{kind}, {decibels} dB" for kind, decibels in CONDITIONS)], rows)


if __name__ == "__main__":
    parts = [[real_leads], [beats, rhythms, clean_leads], [shared_noise]]
    for part in [parts[int(sys.argv[1]) - 1]] if sys.argv[1:] else parts:
        generator = np.random.default_rng(0)
        for table in part:
            table()
