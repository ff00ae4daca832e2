import numpy as np
import pytest
from sklearn.decomposition import FastICA

from ictal import denoise_ecg
from ictal.ecg.ica import noise_projection, unmixing_matrix
from tests.ecg.hearts import RATE, band_pass, heart, record, sinus, snr, white

MIXING = np.array([[1, 0.6], [0.4, 1]])


def test_siio_unmixes_peaked_and_flat_sources_from_more_leads_than_sources():
    generator = np.random.default_rng(0)
    sources = np.array([generator.laplace(size=20_000), generator.uniform(-1, 1, 20_000), np.sin(np.arange(20_000))])
    components = unmixing_matrix(leads := generator.normal(size=(5, 3)) @ sources) @ leads
    assert len(components) == 3
    assert np.abs(np.corrcoef(components, sources)[:3, 3:]).max(axis=0).min() > 0.995


def test_the_papers_case_comes_out_as_well_as_with_fastica(data):
    ours, theirs = [], []
    for seed, name in enumerate(["100", "101", "119"] * 2):
        (lead, _), rate = record(data, f"mitdb/{name}", 900 + 60 * seed, 60)
        clean, mixed = MIXING[:, :1] * lead, MIXING @ [lead, white(lead, 0, seed)]
        ica = FastICA(2, random_state=0)
        components = ica.fit_transform(mixed.T)
        peaked = np.argmax((components**4).mean(axis=0))
        theirs.append(snr(clean, np.outer(ica.mixing_[:, peaked], components[:, peaked]), rate))
        ours.append(snr(clean, mixed - noise_projection(mixed, rate) @ mixed, rate))
        assert snr(clean, denoise_ecg(mixed, rate), rate) > 30
    assert np.mean(ours) > np.mean(theirs) - 1


@pytest.mark.parametrize("kind", ["white", "em"])
def test_one_noise_over_twelve_leads_of_rank_eight(data, kind):
    leads, rate = record(data, "ptb/s0010_re", 0, 25)
    clean = leads[:12]
    noise = white(clean[0], 0)
    if kind == "em":
        recorded = record(data, "noise/em", 400, 25)[0][0]
        noise = np.interp(np.linspace(0, len(recorded), len(noise)), np.arange(len(recorded)), recorded)
    spread = np.outer(np.random.default_rng(1).normal(size=12), noise)
    noisy = clean + spread * clean.std() / spread.std()
    assert snr(clean, denoise_ecg(noisy, rate), rate) > snr(clean, band_pass(noisy, rate), rate) + 10


@pytest.mark.parametrize("name", ["100", "119"])
def test_no_component_of_two_real_leads_is_taken_for_noise(data, name):
    clean, rate = record(data, f"mitdb/{name}", 900, 60)
    assert noise_projection(clean, rate) is None
    assert noise_projection(clean + white(clean, 6), rate) is None


@pytest.mark.parametrize("loose_rms", [0, 0.03, 0.5])
def test_a_lead_that_comes_loose_is_not_given_its_neighbours_beats(loose_rms):
    lead = heart(sinus(45), 45)
    mixed = MIXING @ [lead, white(lead, 0)]
    mixed[1, 25 * RATE :] = np.random.default_rng(1).normal(0, loose_rms, 20 * RATE)
    loose, beats = denoise_ecg(mixed, RATE)[1, 26 * RATE :], MIXING[1, 0] * lead[26 * RATE :]
    assert abs(loose @ beats) / (beats @ beats) < 0.2


@pytest.mark.parametrize("at", [1.2, 2.3, 4.0])
def test_a_lone_ectopic_beat_with_a_direction_of_its_own_is_no_noise_component(data, at):
    leads, rate = record(data, "ptb/s0010_re", 0, 14)
    beat = np.outer(np.random.default_rng(0).normal(size=12), heart([], 14, {at: 1200}, rate))
    result = denoise_ecg(leads[:12] + beat, rate)
    assert np.sum((result - leads[:12]) * beat) / np.sum(beat**2) == pytest.approx(1, abs=0.05)
