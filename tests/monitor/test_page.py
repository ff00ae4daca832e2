"""The page in headless Chromium."""

import re
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ictal.events import FaultStart
from ictal.monitor.server import Server
from ictal.monitor.ward import BedLink, WardSite
from ictal.runs.marks import read_marks
from ictal.stream.bed import BedMemory
from tests.monitor.bedside import MARKUP, NIGHT, SHORT, Bedside, Client, Relay, lasting_port
from tests.monitor.calls import HeldCall
from tests.patience import eventually

ASK_THE_MONITOR = """([url, token]) => Promise.all([
  fetch(`${url}api/events?${token}`),
  fetch(`${url}api/mark?${token}`,
    { method: "POST", mode: "no-cors", body: '{"verdict": "missed", "onset": 5, "end": 10}' }),
  new Promise((onmessage, onerror) =>
    Object.assign(new WebSocket(`ws${url.slice(4)}api/status?${token}`), { onmessage, onerror })),
].map((asked) => asked.then(() => "answered", () => "refused")))"""
HIGHEST_AND_LOWEST_INK = """() => {
  const canvas = document.querySelector("#eeg canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const rows = [];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] > 80 && data[at + 2] > data[at] + 80) rows.push(Math.floor(at / 4 / canvas.width));
  }
  return [rows[0], rows.at(-1)];
}"""
REMEMBER_STATES = """() => {
  window.states = [];
  const state = document.querySelector("#state");
  new MutationObserver(() => states.push(state.textContent)).observe(state, { childList: true });
}"""
TICKS = """async (width) => {
  const { timeTicks, clock } = await import("./static/common.js");
  return timeTicks(0, 300, width, () => clock.origin).map(([, text]) => text);
}"""


def looks(page, *expected):
    """Waits for the banner's colour, the tune that it calls for, and how many are playing."""
    now = "[banner.dataset.look, document.body.dataset.alarm, tunes]"
    return eventually(lambda: tuple(page.evaluate(now)) == expected)


def sounds(page, *expected):
    """Waits for the tune, and how many are playing."""
    return eventually(lambda: tuple(page.evaluate("[document.body.dataset.alarm, tunes]")) == expected)


def acknowledge(page, bed):
    """A click counts only for what the page has shown, so the page must have caught up, and the server then too."""
    expect(page.locator("#detail")).to_have_text(bed.json("status")["detail"])
    page.click("#acknowledge")
    eventually(lambda: not bed.json("status")["unacknowledged"])


def port_of(bed):
    return urlsplit(bed.url).port


def test_a_night_with_an_alarm_a_fault_and_their_review(full_bed, page):
    bed = full_bed
    state = page.locator("#state")
    bed.spoil(10, 200, "P4")
    bed.play_until(10)
    page.goto(bed.url)
    expect(state).to_have_text("Warming up")
    bed.play_until(40)
    expect(state).to_have_text("Watching")
    expect(page.locator("#eeg .out span")).to_have_text(["C4-P4", "P4-O2"])
    expect(page.locator("#heart-rate")).to_have_text(re.compile("6[5-9]|7[01]"))
    expect(page.locator("#heart-key")).to_be_visible()

    bed.play_until(80)
    expect(state).to_have_text("SEIZURE")
    expect(page.locator("#duration")).to_have_text(re.compile("0:[23]"))
    expect(page.locator("#detail")).to_contain_text("Hz over the left temporal")
    expect(page.locator("#eeg .alarm", has_text="T3-T5")).to_be_visible()
    bed.play_until(130)
    expect(state).to_have_text("Watching")
    assert looks(page, "alarm", "seizure", 1)
    assert page.evaluate(TICKS, 1000)[:3] == ["23:58:30", "23:59:00", "23:59:30"]
    assert page.evaluate(TICKS, 300)[:2] == ["23:59", "00:00"]
    acknowledge(page, bed)
    expect(page.locator("#acknowledge")).to_be_hidden()
    expect(page.locator("#sound")).to_be_hidden()

    page.click("#events .alarm")
    expect(page.locator("#past")).to_contain_text("Not live: this is 23:59:")
    expect(page.locator("#why .description")).to_contain_text("left temporal")
    expect(page.locator("#drivers")).to_be_hidden()
    page.click("#why summary")
    expect(page.locator("#drivers li").first).to_contain_text("higher than usual")
    expect(page.locator("#drivers li").first).to_contain_text("amplitude")
    assert sounds(page, "", 0)
    page.click("text=Real seizure")
    expect(page.locator("#events .alarm b")).to_have_text("real")

    page.keyboard.press("Escape")
    page.click("#add-missed")
    paper = page.locator("#eeg .window")
    expect(page.locator("#past")).to_be_hidden()
    page.wait_for_function("() => document.getAnimations().every(({ playState }) => playState === 'finished')")
    for share in (0.2, 0.7):
        paper.click(position={"x": share * paper.bounding_box()["width"], "y": 100})
    page.click("text=Save")
    expect(page.locator("#events .missed")).to_contain_text("Missed seizure, 5 s")
    real, missed = read_marks(bed.folder)
    assert (real.verdict, missed.onset) == ("real", pytest.approx(122, abs=0.2))

    bed.spoil(130, 140)
    bed.play_until(140)
    expect(state).to_have_text("FAULT: bad signal")
    assert sounds(page, "fault", 1)


@pytest.mark.parametrize("token", [None, "the same for all"])
def test_a_page_that_loses_its_detector_never_shows_another_bed(tmp_path, page, token):
    state = page.locator("#state")
    with Bedside(tmp_path, SHORT, live=True, token=token, port=lasting_port()) as bed:
        bed.play_until(30)
        page.goto(bed.url)
        expect(state).to_have_text("Watching")
        bed.kill()
    expect(state).to_have_text("DETECTOR LOST")
    assert "watching" not in (page.title() + page.inner_text("body")).lower()

    with Bedside(tmp_path, SHORT, live=True, label="Bed 7", token=token, port=port_of(bed)) as other:
        other.play_until(30)
        for _ in range(2):  # The second try begins only after the first was refused.
            page.wait_for_event("request", lambda request: "proof" in request.url)
        assert state.inner_text() == "DETECTOR LOST" and looks(page, "lost", "lost", 1)
        assert page.reload().status in (403, 409)


def test_whoever_takes_a_dead_detectors_port_gets_nothing_that_opens_the_next_run(tmp_path, page):
    asked = []

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            with suppress(OSError):  # It has the next run answer the page's challenge.
                answer = Client(f"{again.url.partition('/?')[0]}{self.path}").ask("", token="")[1]
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + answer)

        do_POST = do_GET

    with Bedside(tmp_path, SHORT, live=True, port=lasting_port()) as bed:
        page.goto(bed.url)
        expect(page.locator("#state")).to_have_text("Warming up")
        expect(page).to_have_url(re.compile(f"^{re.escape(bed.url)}"))
        bed.kill()
    with (
        ThreadingHTTPServer(("127.0.0.1", port_of(bed)), Stranger) as mock,
        Bedside(tmp_path, SHORT, live=True) as again,
    ):
        Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        expect(page.locator("#state")).to_have_text("DETECTOR LOST")
        page.click("#acknowledge")
        tries = len(asked)
        eventually(lambda: len(asked) > tries + 1)
        assert all(path.startswith("/api/proof?challenge=") for path in asked[tries:])
        page.reload()
        mock.shutdown()
        token, sent = parse_qs(urlsplit(again.url).query)["token"][0], [urlsplit(path).query for path in asked]
        assert token in bed.url and not any(token in query for query in sent)
        assert {Client(again.url.replace(f"token={token}", query)).ask("api/events")[0] for query in sent} == {403}


def test_a_seizure_and_an_outage_outlive_the_detector_until_they_are_acknowledged(tmp_path, page):
    state = page.locator("#state")
    with Bedside(tmp_path, SHORT, live=True, memory=BedMemory("bed"), port=lasting_port()) as bed:
        bed.play_until(80)
        page.goto(bed.url)
        expect(state).to_have_text("SEIZURE")
        bed.kill()
    expect(state).to_have_text("DETECTOR LOST")
    assert looks(page, "lost", "seizure", 1)

    with Bedside(tmp_path, SHORT, live=True, memory=BedMemory("bed"), port=None) as again:
        assert again.url == bed.url
        again.play_until(30)
        expect(page.locator("#detail")).to_contain_text("NOT SEEN TO END")
        expect(page.locator("#standing .outage")).to_contain_text("nobody was watched")
        expect(state).to_have_text("SEIZURE")
        assert looks(page, "alarm", "seizure", 1)
        page.click("#acknowledge")
        expect(state).to_have_text("Watching")
        assert looks(page, "well", "", 0)
        page.click("#events .seizure")
        expect(page.locator("#review-text")).to_contain_text(bed.folder.path.name)


def test_an_alarm_whose_evidence_is_lost_stands_until_a_person_ends_it(tmp_path, page):
    with Bedside(tmp_path, SHORT) as bed:
        bed.spoil(80, 200)
        bed.play_until(78)
        page.goto(bed.url)
        acknowledge(page, bed)
        bed.play_until(130)
        expect(page.locator("#detail")).to_contain_text("FAULT")
        expect(page.locator("#acknowledge")).to_be_visible()
        expect(page.locator("#end-alarm")).to_be_hidden()
        acknowledge(page, bed)
        expect(page.locator("#state")).to_have_text("SEIZURE")
        page.click("#end-alarm")
        expect(page.locator("#state")).to_have_text("FAULT: bad signal")
    assert [event.reason for event in bed.folder.events() if event.event == "seizure_end"] == ["dismissed"]


def test_a_pause_of_the_heart_sounds_and_a_dead_amplifier_has_no_rate_and_no_live_traces(full_bed, page):
    bed = full_bed
    rate, lead = bed.layout.sampling_rate, bed.samples[-1]
    lead[int(30 * rate) : int(38 * rate)] = np.median(lead) + np.random.default_rng(0).normal(0, 8, int(8 * rate))
    bed.play_until(37)
    page.goto(bed.url)
    expect(page.locator("#state")).to_have_text("HEART PAUSE")
    expect(page.locator("#events .pause")).to_be_visible()
    assert page.inner_text("#heart-rate") == "–" and looks(page, "alarm", "pause", 1)
    bed.play_until(47)
    expect(page.locator("#heart-rate")).to_have_text(re.compile(r"\d\d"))
    page.click("text=Acknowledge earlier HEART PAUSE")

    bed.send(FaultStart(source="", time=47, kind="no_data", message="the amplifier is silent"))
    expect(page.locator("#stale")).to_have_text("No signal since 23:59:17. These traces are old.")
    expect(page.locator("#heart-rate")).to_have_text("–")


def test_a_connection_that_drops_silently_is_made_anew(bed, page):
    bed.play_until(30)
    with Relay(port_of(bed)) as relay:
        page.goto(bed.url.replace(str(port_of(bed)), str(relay.port), 1))
        expect(page.locator("#state")).to_have_text("Watching")
        page.evaluate(REMEMBER_STATES)
        relay.go_silent()
        page.wait_for_function("() => states.includes('DETECTOR LOST')")
        expect(page.locator("#state")).to_have_text("Watching")


def test_once_ictal_has_exited_a_seizure_never_shows_other_eeg(tmp_path, page):
    with Bedside(tmp_path, SHORT) as bed:
        bed.play_until(130)
        page.goto(bed.url)
        acknowledge(page, bed)
        expect(page.locator("#eeg canvas")).to_be_visible()
        bed.finish()
        expect(page.locator("#state")).to_have_text("Run ended")
        expect(page.locator("#events .alarm")).to_be_visible()
    expect(page.locator("#detail")).to_contain_text(f"ictal review {bed.folder.path}")
    assert (page.inner_text("#state"), page.evaluate("tunes")) == ("Run ended", 0)
    page.click("#events .alarm")
    expect(page.locator("#no-signal")).to_contain_text("ictal does not answer")
    expect(page.locator("#eeg")).to_be_hidden()


def test_keys_work_after_a_control_was_used_and_settings_survive_a_reload(bed, page):
    bed.play_until(47)
    page.goto(bed.url)
    expect(page.locator("#eeg canvas")).to_be_visible()
    page.evaluate("localStorage.montage = 'Average'")  # Another bed's tab chooses that, which is not for this one.
    with page.expect_request("**/api/signals?*notch=off*") as asking:
        page.select_option("[name=notch]", "off")
    assert "Average" not in asking.value.url
    page.select_option("[name=montage]", index=1)
    page.select_option("[name=seconds]", "20")
    page.focus("[name=seconds]")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#past")).to_contain_text("23:58:37 to 23:58:57")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Escape")
    expect(page.locator("#past")).to_be_hidden()
    page.click("#theme")

    controls = "Object.fromEntries(new FormData(view))"
    chosen = page.evaluate(controls)
    page.reload()
    expect(page.locator("#eeg canvas")).to_be_visible()
    assert page.evaluate(controls) == chosen and chosen["seconds"] == "20"
    assert np.asarray(Image.open(BytesIO(page.screenshot())).convert("L")).mean() < 40


def test_on_a_phone_that_loses_a_call_a_tapped_seizure_shows_its_explanation(tmp_path, page):
    with Bedside(tmp_path, SHORT) as bed:
        bed.play_until(80)
        events = HeldCall(page, "events")
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(bed.url)
        events.fail()
        page.click("#events .alarm")
        expect(page.locator("#why .description")).to_be_in_viewport(ratio=1)
        assert page.locator("#review").bounding_box()["y"] >= page.locator("#banner").bounding_box()["height"]


def test_the_ward_sounds_for_any_bed_and_opens_each(tmp_path, page):
    with Bedside(tmp_path, SHORT, label="Bed 1") as one, Bedside(tmp_path, SHORT, label=MARKUP) as two:
        one.play_until(30)
        two.play_until(80)
        links = [BedLink("Bed 1", one.url), BedLink(MARKUP, two.url)]
        with closing(Server(WardSite(links), port=0)) as ward:
            page.goto(ward.url)
            expect(page.locator(".tile .state")).to_have_text(["Watching", "SEIZURE"])
            assert sounds(page, "seizure", 1)
            well_at = links[0].well_at
            assert eventually(lambda: links[0].well_at > well_at), "or the ward would take it for hung"
            assert page.locator("img").count() == 0

            with page.expect_popup() as opening:
                page.click(".tile:nth-child(2) .label")
            expect(opening.value.locator("#label")).to_have_text(MARKUP)
            expect(opening.value.locator("#eeg .alarm").first).to_be_visible()
            acknowledge(opening.value, two)
            opening.value.close()
            page.wait_for_function("() => tunes === 0")

            one.kill()
            expect(page.locator(".tile .state")).to_have_text(["DETECTOR LOST", "SEIZURE"])
            assert sounds(page, "lost", 1)


def test_a_page_from_another_port_can_neither_read_nor_mark(bed, page):
    bed.play_until(20)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=bed.folder.path)) as other:
        Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        assert page.evaluate(ASK_THE_MONITOR, bed.url.split("?")) == ["refused"] * 3
        other.shutdown()
    assert not bed.folder.marks.exists()


def test_on_a_phone_names_stay_text_and_negative_is_up_to_scale(tmp_path, page):
    label = f"C3 {MARKUP}"
    layout = replace(NIGHT.layout, source=MARKUP, channels=(replace(NIGHT.layout.channels[0], label=label),))
    with Bedside(tmp_path, layout=layout, label=MARKUP) as bed:
        bed.samples = bed.samples[:1] / 5
        bed.samples[0, 2000:2012] -= 200
        bed.play_until(10)
        page.set_viewport_size({"width": 360, "height": 740})
        page.add_init_script("AudioContext.prototype.__defineGetter__('state', () => 'suspended')")
        page.goto(bed.url)
        expect(page.locator("#eeg .labels span")).to_have_text(label)
        expect(page.locator("#label")).to_have_text(MARKUP)
        expect(page.locator("#sound")).to_contain_text("Sound is off")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        baseline = page.locator("#eeg .labels div").evaluate("label => label.offsetTop")
        top, bottom = page.evaluate(HIGHEST_AND_LOWEST_INK)
        bar = page.locator("#eeg .scale")
        microvolts = float(bar.inner_text().split()[0]) / bar.bounding_box()["height"]
        assert (baseline - top) * microvolts == pytest.approx(200, abs=20)
        assert (bottom - baseline) * microvolts < 70
