"""How soon `ictal review` answers on a long recording with many alarms, and whether its memory grows with it.

The recording is a minute of simulated EEG over and over, and its alarms are made up, since neither changes the times.
It needs 1.5 GB of temporary disk space, and Chromium for the last four columns.

python -m benchmarks.review
"""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import hardware, print_table
from ictal.replay.simulator import Simulation
from ictal.reports.outputs import write_night
from ictal.runs.night import Night
from tests.monitor.review.reviewing import Reader
from tests.runs.made import made_run, write_eeg

PAGES = 40


def write_recording(path: Path, hours: int) -> None:
    minute = Simulation(channels=32, duration=60, seizures=(), ecg=False)
    write_eeg(path, minute.samples().astype(float), [channel.label for channel in minute.layout.channels], 256)
    content = path.read_bytes()
    header, records = content[: int(content[184:192])], content[int(content[184:192]) :]
    with path.open("wb") as file:
        file.write(header[:236] + str(3600 * hours).encode().ljust(8) + header[244:])
        for _ in range(60 * hours):
            file.write(records)


def timed(work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def cpu_seconds(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def in_browser(url: str, times: np.ndarray, server: psutil.Process) -> list[object]:
    """From asking for a page until it is drawn: the CPU time of the server and of all of Chromium, and the wait."""
    from playwright.sync_api import sync_playwright

    from tests.monitor.conftest import FLAGS

    if not (chromium := shutil.which("chromium")):
        return ["no Chromium"] * 4
    turn = """time => new Promise(done => {
        const began = performance.now();
        new MutationObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => done(performance.now() - began));
        }).observe(document.body, {attributeFilter: ["data-page"]});
        document.querySelector("#go input").value = time;
        document.querySelector("#go").requestSubmit();
    })"""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=FLAGS) as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 700})
        page.goto(url)
        page.wait_for_selector("body[data-page]")
        time.sleep(3)
        drawing = [process for process in psutil.Process().children(recursive=True) if "chrom" in process.name()]
        before = cpu_seconds(server), cpu_seconds(*drawing)
        waits = [page.evaluate(turn, str(round(moment))) / 1000 for moment in times]
        spent = (np.array([cpu_seconds(server), cpu_seconds(*drawing)]) - before) / len(times)
        return [*spent.tolist(), float(np.median(waits)), max(waits)]


def review(hours: int, alarms: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        recording, out, duration = Path(scratch, "night.edf"), Path(scratch, "out"), 3600 * hours
        write_recording(recording, hours)
        onsets = np.linspace(100, duration - 100, alarms).round().tolist()
        write_night(Night.of(made_run(recording, out, [(onset, onset + 20) for onset in onsets])))
        command = [sys.executable, "-m", "ictal", "review", out, "--port", "0", "--token", "benchmark"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                page, process = Reader(re.search(r"http\S+", server.stderr.readline())[0]), psutil.Process(server.pid)
                memory, times = [], np.random.default_rng(0).uniform(20, duration, PAGES)
                whole = {"night": 0, "start": 0, "end": duration, "columns": 1000}
                page.get("queue"), page.get("near-misses", night=0), page.signals(night=0, end=10)
                cpu = cpu_seconds(process)
                while page.get("overview", **whole)["done"] < 1:
                    memory.append(process.memory_info().rss)
                    time.sleep(0.8)
                cpu = cpu_seconds(process) - cpu
                drawn = in_browser(page.url, times, process)
                marks = [
                    timed(lambda onset=onset: page.send("mark", night=0, start=onset, end=onset + 20, verdict="false"))
                    for onset in onsets[:PAGES]
                ]
                while page.get("status", night=0)["saving"]:
                    memory.append(process.memory_info().rss)
                    time.sleep(0.05)
                status = Path(f"/proc/{server.pid}/status")  # Linux knows the true peak.
                memory += [1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])] if status.exists() else []
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()
    return [hours, alarms, max(memory) / 1e6, cpu, float(np.median(marks)), *drawn]


def main() -> None:
    print(hardware(), f"Load: {psutil.getloadavg()[0]:.1f}", sep=". ", end="\n\n")
    header = ["Hours", "Alarms", "Peak memory, MB", "Overview, CPU s", "A verdict, s"]
    header += ["A page: server, CPU s", "Browser, CPU s", "Median wait, s", "Longest wait, s"]
    print_table(header, [review(hours, alarms) for hours, alarms in ((1, 4), (10, 40), (24, 1000))])


if __name__ == "__main__":
    main()
