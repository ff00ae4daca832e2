"""A slow or broken connection, made inside the page.

Playwright's own routes will not do: just after one is added, about one request in 250 passes it by.
"""

import json
from itertools import count

_HOLD = """(call, name) => {
  const send = fetch;
  let decide;
  const decided = new Promise((resolve) => (decide = resolve));
  window[name] = { came: false, decide };
  window.fetch = async (url, options) => {
    if (window[name].came || !String(url).includes(`api/${call}?`)) return send(url, options);
    window[name].came = true;
    if (await decided) return send(url, { ...options, signal: null });
    throw new TypeError("Failed to fetch");
  };
}"""
_numbers = count()


class HeldCall:
    """Keeps the page's next such call waiting. A tab that is still blank does so in the page that it opens."""

    def __init__(self, page, call):
        self._page, self._name = page, f"held{next(_numbers)}"
        script = f"({_HOLD})(...{json.dumps([call, self._name])})"
        page.add_init_script(script) if page.url == "about:blank" else page.evaluate(script)

    def wait(self):
        self._page.wait_for_function(f"() => {self._name}.came")

    def let_on(self):
        self._decide(True)

    def fail(self):
        self._decide(False)

    def _decide(self, goes_on):
        self.wait()
        self._page.evaluate(f"{self._name}.decide", goes_on)
