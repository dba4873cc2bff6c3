"""The report and the explorer in Firefox.

Playwright cannot drive Debian's Firefox, so this speaks Marionette, the protocol that is built
into Firefox and that its WebDriver uses.
"""

import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

import ensdist
from ensdist import stats
from tests.conftest import require
from tests.present.explorer.browsing import IS_DRAWN

pytestmark = pytest.mark.system

PATIENCE_SECONDS = 120
PREFERENCES = {
    "marionette.port": 0,
    # Errors in a page's scripts are printed.
    "devtools.console.stdout.content": True,
    # Firefox can reach no host by name, and does not try to call home.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "app.shield.optoutstudies.enabled": False,
    "toolkit.telemetry.enabled": False,
    "app.update.enabled": False,
}
# Bokeh puts each block into a shadow root, which selectors do not enter.
FIND = """const find = (selector, root = document) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap(({shadowRoot}) =>
        shadowRoot ? find(selector, shadowRoot) : []),
];"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "Firefox did not get there in time"
        time.sleep(0.1)
    return result


class Marionette:
    """Each message is its length, a colon and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self.send("NewSession")

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)).isdigit():
            length += byte
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"{FIND} return {expression}", args=[])


@contextmanager
def firefox(profile, log):
    """A connection to a new Firefox, which prints to the file `log`."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "Firefox on PATH")
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    port_file = profile / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            port = int(wait_for(lambda: port_file.exists() and port_file.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Marionette(stream)
        finally:
            process.terminate()


def errors_of_pages(log):
    """Firefox also prints errors of its own scripts, whose addresses begin otherwise."""
    pattern = r"^(?:JavaScript error: (?:http|file):|console.error: .*\[bokeh).*"
    return re.findall(pattern, log.read_text(), re.MULTILINE)


def test_the_report_and_the_explorer_work_in_firefox(url, store, tmp_path):
    cube = ensdist.open_cube(store)
    table = stats.select_scores(cube, methods=["Bag", "CART"]).means
    report = ensdist.write_report(table, tmp_path / "report")
    log, broken = tmp_path / "log", tmp_path / "broken.html"
    broken.write_text("<script>mistake()</script>")
    with firefox(tmp_path / "profile", log) as browser:
        browser.send("Navigate", url=report.as_uri())
        answer = stats.findings(stats.compare(table))[0]
        assert browser.evaluate("find('.answer')[0].innerText") == answer
        widths = browser.evaluate("find('img').map(image => image.naturalWidth)")
        assert widths and all(widths)

        browser.send("Navigate", url=url)
        wait_for(lambda: browser.evaluate(f"!find('#loading').length && ({IS_DRAWN})()"))
        assert browser.evaluate("find('canvas').some(canvas => canvas.width > 300)")
        option = browser.evaluate("find('option[value=rms]')[0]")
        browser.send("ElementClick", id=next(iter(option.values())))
        answer = stats.findings(stats.compare(cube, metric="rms"))[0]
        wait_for(lambda: browser.evaluate("find('.answer')[0]?.innerText") == answer)

        # A page with a mistake shows that errors would have been seen.
        browser.send("Navigate", url=broken.as_uri())
        wait_for(lambda: "mistake" in log.read_text())
    (error,) = errors_of_pages(log)
    assert "mistake is not defined" in error
