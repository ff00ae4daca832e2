"""What `ictal ward` costs for eight beds of 32 channels, and how soon a bed is back after `kill -9`.

Each bed has an amplifier of its own, in one other process, with real liblsl that is kept on this machine. A reader
follows the ward's status and trends as its page would. An argument gives another number of beds.
"""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from threading import Thread

import aiohttp
import numpy as np
import psutil

from benchmarks.common import hardware, print_table
from ictal.replay.simulator import Simulation
from tests.lsl_guard import confine, is_confined

RATE_HZ = 256
PUSH_S = 0.04
MEASURED_S = 30
KILLS = 3


def amplifiers(count):
    """31 electrodes and an ECG lead each."""
    import pylsl

    simulation = Simulation(sampling_rate=RATE_HZ, channels=31, duration=120, seizures=())
    signal, outlets = simulation.samples().T, []
    for number in range(count):
        info = pylsl.StreamInfo(f"amplifier-{number}", "EEG", 32, RATE_HZ, "float32", f"benchmark-{number}")
        info.set_channel_labels([channel.label for channel in simulation.layout.channels])
        info.set_channel_units("microvolts")
        outlets.append(pylsl.StreamOutlet(info))
    began, sent = pylsl.local_clock(), 0
    while True:
        time.sleep(PUSH_S)
        due = int((pylsl.local_clock() - began) * RATE_HZ)
        for outlet in outlets:
            outlet.push_chunk(signal[np.arange(sent, due) % len(signal)], began + (due - 1) / RATE_HZ)
        sent = due


async def measure(ward, url):
    root, _, token = url.partition("?")
    async with aiohttp.ClientSession() as client, client.ws_connect(f"{root}api/ward?{token}") as page:

        async def until(condition, seconds=600):
            async with asyncio.timeout(seconds):
                while not condition(beds := await page.receive_json()):
                    pass
            return beds

        async def follow(seconds):
            for _ in range(seconds // 5):
                due = time.monotonic() + 5
                for bed in await until(lambda _, due=due: time.monotonic() > due):
                    await (await client.get(f"{root}api/trend?{token}&bed={bed['bed']}&seconds=1800")).read()

        beds = await until(lambda beds: all(bed["state"] == "watching" for bed in beds))
        await follow(30)  # until the last of the loading is done
        processes, began = [ward, *ward.children()], time.monotonic()
        before = [sum(process.cpu_times()[:2]) for process in processes]
        await follow(MEASURED_S)
        cores = ([sum(process.cpu_times()[:2]) for process in processes] - np.array(before)) / (
            time.monotonic() - began
        )
        memory = sum(process.memory_info().rss for process in processes) / 1e6
        row = [len(beds), 100 * cores.sum(), 100 * cores[0], 100 * cores[1:].mean(), memory]
        print_table(["Beds", "All, % of a core", "The ward itself", "Each bed", "Resident MB"], [row])

        rows = []
        for kill in range(KILLS):
            run = (await until(lambda beds: beds[0]["state"] == "watching"))[0]["run"]
            next(child for child in ward.children() if "--label=Bed 0" in child.cmdline()).kill()
            began, row = time.monotonic(), [kill + 1]
            for back in (
                lambda beds, run=run: beds[0]["run"] != run,
                lambda beds: beds[0]["signal_end"],
                lambda beds: beds[0]["state"] == "watching",
            ):
                await until(back)
                row.append(time.monotonic() - began)
            rows.append(row)
        print_table(["Kill", "Page back, s", "Samples read, s", "First verdict, s"], rows)


def main():
    if not is_confined(confine()):
        sys.exit("liblsl did not load tests/lsl_api.cfg")
    count = int(sys.argv[1]) if sys.argv[1:] else 8
    print(hardware(), end="\n\n")
    multiprocessing.get_context("spawn").Process(target=amplifiers, args=(count,), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, f"bed{number}.toml").write_text(f'label = "Bed {number}"\nstream = "amplifier-{number}"\n')
        command = [sys.executable, "-m", "ictal", "ward", "*.toml", "--port", "0"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with psutil.Popen(command, cwd=folder, env=os.environ | {"ICTAL_STATE": folder}, **pipes) as ward:
            try:
                url = ward.stderr.readline().split()[-1]
                Thread(target=ward.stderr.read, daemon=True).start()
                asyncio.run(measure(ward, url))
            finally:
                ward.terminate()
                ward.wait()


if __name__ == "__main__":
    main()
