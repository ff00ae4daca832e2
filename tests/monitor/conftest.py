import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ictal.monitor import state
from tests.monitor.bedside import SHORT, Bedside

PATIENCE_MS = 120_000
UNUSED_FEATURES = (
    # For each window, Chromium loads pages for its own address bar. They cost three times as much as the window.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,"
    "SpareRendererForSitePerProcess,"
    # This list replaces Playwright's, whose entries keep the browser steady and off the network.
    "AvoidUnnecessaryBeforeUnloadCheckSync,AvoidCorsURLLoaderRestartOnRedirect,DestroyProfileOnBrowserClose,"
    "PaintHolding,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,Translate,OptimizationHints,"
    "NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch"
)
FLAGS = [
    f"--disable-features={UNUSED_FEATURES}",
    "--disable-gpu",
    "--disable-software-rasterizer",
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


@pytest.fixture(autouse=True)
def patient_server(monkeypatch):
    """Signal comes only when a test sends it, and the machine may be busy."""
    monkeypatch.setattr(state, "NO_SIGNAL_S", 600)
    monkeypatch.setattr(state, "STALLED_S", 600)


@pytest.fixture
def bed(tmp_path):
    """Four electrodes."""
    with Bedside(tmp_path, SHORT) as bedside:
        yield bedside


@pytest.fixture
def full_bed(tmp_path):
    """A whole cap and an ECG lead, which take several times as long to judge."""
    with Bedside(tmp_path) as bedside:
        yield bedside


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1100, "height": 700}, reduced_motion="reduce") as tab:
        tab.context.set_default_timeout(PATIENCE_MS)
        trouble = []
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or trouble.append(request.url))
        tab.add_init_script(COUNT_TUNES)
        yield tab
        assert not trouble
