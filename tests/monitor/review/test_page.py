"""The review page in Chromium."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ictal.runs.marks import Mark, read_marks
from tests.monitor.bedside import MARKUP, lasting_port
from tests.monitor.calls import HeldCall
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
        server.send("mark", night=1, start=10, end=20, verdict="unsure")
        expect(page.locator("#counts")).to_contain_text("2 unsure")  # News from elsewhere leaves both fields as typed.
        page.keyboard.press("Enter")
        expect(page.locator("#title")).to_contain_text("Seizure of 41 s")
        page.keyboard.press("n")
        expect(page.locator("#title")).to_contain_text("High score of 0.10")
    assert read_marks(bo) == [Mark("false", 50, 80)]
    assert read_marks(ann) == [
        Mark("unsure", 10, 20),
        Mark("unsure", 100, 130, "fur coat"),
        Mark("real", 296, 302),
        Mark("missed", 400, 440.5),
    ]
    assert table(tmp_path / "out/seizures.csv", "review") == [
        ("false",),
        ("unsure",),
        ("unsure",),
        ("real",),
        ("missed",),
    ]


def test_dragging_adding_and_looking_through_with_the_mouse(page, tmp_path):
    ann, _ = study(tmp_path)
    with reviewing(ann.path) as server:
        page.goto(server.url)
        shows(page, 0, 108)
        page.focus("#times [name=onset]")  # Leaving this field must not put back the time that it had.
        page.mouse.move(*across(page, 0.2))
        page.mouse.down()
        page.mouse.move(*across(page, 0.55), steps=3)
        page.mouse.up()
        expect(page.locator("#detected")).to_contain_text("The detector had 23:56:40.0 to 23:57:10.0")
        page.fill("#times [name=end]", "half past")
        page.click("#verdicts [value=false]")  # What was refused stays in view, and no verdict passes over it.
        expect(page.locator("#refused")).to_contain_text("is no time")
        expect(page.locator("#times [name=end]")).to_have_value("half past")
        page.keyboard.press("Escape")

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
    page.keyboard.type("kk")  # What was said of another alarm does not stay.
    expect(page.locator("#detected")).to_have_text("The detector had 23:56:40.0 to 23:57:10.0.")


def test_while_the_server_is_slow_each_key_keeps_its_alarm_and_none_follows_a_refusal(page, tmp_path):
    ann, bo = study(tmp_path)
    with reviewing(tmp_path / "out") as server:
        search = HeldCall(page, "near-misses")
        page.goto(server.url)
        search.wait()
        page.keyboard.type("fj")
        search.fail()
        shows(page, 1, 304)
        assert (read_marks(bo), read_marks(ann)) == ([Mark("false", 50, 80)], [])
        expect(page.locator("#tabs [value=misses]")).to_contain_text("(")  # The search that failed is taken up again.

        verdict = HeldCall(page, "mark")
        page.keyboard.type("fr")  # The second is meant for the next alarm.
        verdict.fail()
        expect(page.locator("#refused")).to_contain_text("Not saved")
        page.keyboard.press("k")
        shows(page, 1, 108)
        assert read_marks(ann) == []

        onset = HeldCall(page, "mark")
        for share, key in ((0.5, "i"), (0.9, "x")):
            page.mouse.move(*across(page, share))
            page.keyboard.press(key)
        onset.let_on()
        expect(page.locator("#title")).to_contain_text("Alarm of 4 s")
        assert [mark.span for mark in read_marks(ann)] == [pytest.approx((103, 107), abs=0.05)]

        late = HeldCall(page, "signals")
        page.keyboard.press("ArrowRight")
        late.wait()
        page.evaluate("document.body.dataset.page = ''")
        following = HeldCall(page, "signals")
        page.keyboard.press("k")
        expect(page.locator("#recording")).to_contain_text("bo.edf")
        late.let_on()
        following.wait()  # The frame of the recording before has come, and was not drawn under this one's name.
        assert not page.get_attribute("body", "data-page").startswith("0/")
        following.let_on()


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


def test_a_high_score_that_is_called_real_makes_room_for_the_next_highest(page, tmp_path):
    for night in range(3):
        peaks = {40 + 75 * number: 0.4 - 0.1 * night - 0.01 * number for number in range(8)}
        made_run(write_eeg(tmp_path / f"{night}.edf", background(600, night)), tmp_path / "out", peaks=peaks)
    with reviewing(tmp_path / "out") as server:
        server.get("near-misses", night=0)  # Another page has had them already.
        page.goto(server.url)
        expect(page.locator("#list button")).to_have_count(20)
        page.keyboard.press("r")
        expect(page.locator("#verdict")).to_have_text("added")
        page.keyboard.press("n")
        expect(page.locator("#title")).to_contain_text("High score of 0.39")
        expect(page.locator("#counts")).to_have_text("1 added · 20 high scores to check")
        expect(page.locator("#list button").last).to_contain_text("0.16")
        page.click("#more")
        expect(page.locator("#list button").nth(22)).to_contain_text("0.13")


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
        page.keyboard.type("acleft\n")  # with the form for another seizure open
        expect(page.locator("#list")).to_contain_text("left")
        page.fill("#times [name=note]", "left arm")
        page.fill("#times [name=end]", "23:57")
        page.dispatch_event("#times [name=end]", "focusout")  # The reader turns to another window, in mid-time.
        expect(page.locator("#list")).to_contain_text("left arm")
        expect(page.locator("#times [name=end]")).to_have_value("23:57")
    assert read_marks(bo) == [Mark("false", 50, 80), Mark("missed", 60, 70, "left arm")]


def test_a_page_left_open_never_marks_the_recordings_of_the_next_review_by_their_old_places(page, tmp_path):
    first = made_run(write_eeg(tmp_path / "night.edf", background(900), ["C3", "C4"]), tmp_path / "out", [(50, 800)])
    with reviewing(tmp_path / "out", port=lasting_port()) as server:
        page.goto(server.url)
        expect(page.locator("#title")).to_contain_text("Alarm of 12 min 30 s")
        for part in ("#verdict", "#next", "#unmark"):  # however long the title
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#problem")).to_contain_text("ictal does not answer")
    assert "token" not in page.url, "a reload would send it to whoever has the port"

    added = made_run(write_eeg(tmp_path / "evening.edf", background(900, seed=1)), tmp_path / "out", [(20, 30)])
    status = HeldCall(page, "status")  # The key comes before the page has noticed.
    with reviewing(tmp_path / "out", port=urlsplit(server.url).port):
        page.keyboard.press("f")
        expect(page.locator("#refused")).to_contain_text("earlier `ictal review`")
        status.let_on()
        expect(page.locator("#left")).to_have_text("2 of 2 left")
    assert read_marks(first) == read_marks(added) == []
