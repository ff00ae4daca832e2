"""The review page in Chromium."""

import pytest
from playwright.sync_api import expect

from ictal.runs.marks import Mark, read_marks
from tests.monitor.bedside import MARKUP
from tests.monitor.review.reviewing import reviewing, study
from tests.runs.made import background, made_run, table, write_eeg


def shows(page, night, end):
    expect(page.locator("body")).to_have_attribute("data-page", f"{night}/{end}")


def across(page, share):
    """A place on the screen, this far across the traces."""
    box = page.locator("#eeg .window").bounding_box()
    return box["x"] + share * box["width"], box["y"] + 100


def test_the_whole_job_by_keyboard(page, tmp_path):
    ann, bo = study(tmp_path)
    with reviewing(tmp_path / "out") as server:
        page.goto(server.url)
        expect(page.locator("#left")).to_have_text("3 of 3 left")
        shows(page, 0, 58)
        expect(page.locator("#recording")).to_contain_text(MARKUP)
        page.keyboard.type("fr")  # Without waiting, each key still gets its own alarm.
        expect(page.locator("#left")).to_have_text("1 of 3 left")
        page.keyboard.press("z")
        expect(page.locator("#left")).to_have_text("2 of 3 left")
        shows(page, 1, 108)

        page.goto("about:blank")
        page.goto(server.url)
        shows(page, 1, 108)
        page.keyboard.type("cfur coat\nur")  # Keys in a note are no verdicts.
        expect(page.locator("#left")).to_have_text("All 3 reviewed")
        expect(page.locator("#title")).to_contain_text("High score of 0.40")
        page.keyboard.press("r")
        expect(page.locator("#verdict")).to_have_text("added")
        page.fill("#times [name=onset]", "00:01:40")
        page.fill("#times [name=end]", "0:02:20,5")
        with page.expect_request(lambda request: "near-misses" in request.url):  # The page has taken in the news.
            server.send("looked", night=1, start=0, end=10)  # News from elsewhere leaves both fields as typed.
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_contain_text("Seizure of 41 s")
        page.keyboard.press("n")
        expect(page.locator("#title")).to_contain_text("High score of 0.10")
    assert read_marks(bo) == [Mark("false", 50, 80)]
    assert read_marks(ann) == [
        Mark("clear", 0, 10),
        Mark("unsure", 100, 130, "fur coat"),
        Mark("real", 296, 302),
        Mark("missed", 400, 440.5),
    ]
    assert table(tmp_path / "out/seizures.csv", "review") == [("false",), ("unsure",), ("real",), ("missed",)]


def test_dragging_adding_and_looking_through_with_the_mouse(page, tmp_path):
    ann, _ = study(tmp_path)
    with reviewing(ann.path) as server:
        page.goto(server.url)
        shows(page, 0, 108)
        page.mouse.move(*across(page, 0.2))
        page.mouse.down()
        page.mouse.move(*across(page, 0.55), steps=3)
        page.mouse.up()
        expect(page.locator("#detected")).to_contain_text("The detector had 23:56:40.0 to 23:57:10.0")
        page.fill("#times [name=end]", "half past")
        page.keyboard.press("Enter")
        expect(page.locator("#refused")).to_contain_text("is no time")

        page.keyboard.type("g00:01:42\n")
        shows(page, 0, 410)
        page.click("#add-seizure")
        page.mouse.click(*across(page, 0.1))
        page.keyboard.press("ArrowRight")
        shows(page, 0, 420)
        page.mouse.click(*across(page, 0.5))
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_contain_text("Seizure of 14 s")
        page.keyboard.press("l")
        page.keyboard.press("Enter")
        expect(page.locator("#stretch")).to_be_hidden()

        box = page.locator("#trends").bounding_box()
        page.mouse.click(box["x"] + 124 + (box["width"] - 124) / 2, box["y"] + 50)
        page.wait_for_function("() => Math.abs(document.body.dataset.page.split('/')[1] - 305) < 2")
    assert [(mark.verdict, mark.span) for mark in read_marks(ann)] == [
        ("real", pytest.approx((103.5, 130), abs=0.05)),
        ("clear", (400, 420)),
        ("missed", pytest.approx((401, 415), abs=0.05)),
    ]
    page.keyboard.press("f")
    expect(page.locator("#refused")).to_contain_text("Not saved")


def test_among_a_thousand_alarms_the_verdicts_and_the_current_one_stay_on_screen(page, tmp_path):
    name = "a_name_that_goes_on_and_on_without_a_break_anywhere.edf"
    recording = write_eeg(tmp_path / name, background(4100, rows=1), ["Cz"])
    made_run(recording, tmp_path / "out", [(4 * number + 5, 4 * number + 7) for number in range(1000)])
    with reviewing(tmp_path / "out") as server:
        page.goto(f"{server.url}#0%2Ffinding%2F3605")
        shows(page, 0, 3613)
        for left, width, height, more in ((999, 1280, 620, ["#list [aria-current=true]"]), (998, 360, 700, [])):
            page.set_viewport_size({"width": width, "height": height})
            page.click("#verdicts [value=unsure]")
            expect(page.locator("#left")).to_have_text(f"{left} of 1000 left")
            for part in ("#verdicts [value=real]", "#next", "#trends", *more):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.95)
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width


def test_a_note_goes_to_the_seizure_that_was_added_inside_a_false_alarm(page, tmp_path):
    _, bo = study(tmp_path)
    with reviewing(bo.path) as server:
        server.send("mark", night=0, start=50, end=80, verdict="false")
        page.goto(server.url)
        expect(page.locator("#title")).to_contain_text("High score")
        page.keyboard.press("a")
        page.fill("#stretch [name=start]", "60")
        page.fill("#stretch [name=end]", "70")
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_contain_text("Seizure of 10 s")
        page.keyboard.type("cleft arm\n")
        expect(page.locator("#list")).to_contain_text("left arm")
    assert read_marks(bo) == [Mark("false", 50, 80), Mark("missed", 60, 70, "left arm")]


def test_a_long_title_leaves_the_card_s_buttons_in_view(page, tmp_path):
    folder = made_run(write_eeg(tmp_path / "night.edf", background(900), ["C3", "C4"]), tmp_path / "out", [(50, 800)])
    with reviewing(folder.path) as server:
        page.goto(server.url)
        expect(page.locator("#title")).to_contain_text("Alarm of 12 min 30 s")
        for part in ("#verdict", "#next", "#unmark"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
