"""The page in headless Chromium."""

import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from ictal.runs.marks import read_marks
from tests.monitor.bedside import MARKUP, NIGHT, Bedside

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
COUNT_TUNES = """
window.tunes = 0;
for (const [call, step] of [["start", 1], ["stop", -1]]) {
  const original = AudioBufferSourceNode.prototype[call];
  AudioBufferSourceNode.prototype[call] = function () { window.tunes += step; original.call(this); };
}"""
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


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=15_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1100, "height": 700}, reduced_motion="reduce") as tab:
        trouble = []
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or trouble.append(request.url))
        tab.add_init_script(COUNT_TUNES)
        yield tab
        assert not trouble


def test_a_night_with_an_alarm_a_fault_and_their_review(bed, page):
    state = page.locator("#state")
    bed.spoil(10, 200, "P4")
    bed.play_until(10)
    page.goto(bed.url)
    expect(state).to_have_text("Warming up")
    bed.play_until(40)
    expect(state).to_have_text("Watching")
    expect(page.locator("#eeg .out span")).to_have_text(["C4-P4", "P4-O2"])

    bed.play_until(80)
    expect(state).to_have_text("SEIZURE")
    expect(page.locator("#duration")).to_contain_text("0:2")
    expect(page.locator("#eeg .alarm", has_text="T3-T5")).to_be_visible()
    bed.play_until(130)
    expect(state).to_have_text("Watching")
    assert page.evaluate("tunes") == 1
    page.click("#acknowledge")
    expect(page.locator("#acknowledge")).to_be_hidden()
    expect(page.locator("#sound")).to_be_hidden()

    page.click("#events .alarm")
    expect(page.locator("#past")).to_contain_text("Not live: this is 23:59:")
    expect(page.locator("#drivers li").first).to_contain_text("amplitude")
    assert page.evaluate("tunes") == 0
    page.click("text=Real seizure")
    expect(page.locator("#events .alarm b")).to_have_text("real")

    page.keyboard.press("Escape")
    page.click("#add-missed")
    paper = page.locator("#eeg .window")
    page.wait_for_timeout(600)
    for share in (0.2, 0.7):
        paper.click(position={"x": share * paper.bounding_box()["width"], "y": 100})
    page.click("text=Save")
    expect(page.locator("#events .missed")).to_contain_text("Missed seizure, 5 s")
    real, missed = read_marks(bed.folder).values()
    assert (real.verdict, missed.onset) == ("real", pytest.approx(122, abs=0.2))

    bed.spoil(130, 140)
    bed.play_until(140)
    expect(state).to_have_text("FAULT: bad signal")
    assert page.evaluate("tunes") == 1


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
