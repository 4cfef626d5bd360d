"""One walk through the page in Firefox. The other tests use Chromium.

Playwright needs its own build of Firefox, so this speaks Marionette, which every Firefox has.
"""

import json
import shutil
import socket
import subprocess

import pytest

from support import until

PREFERENCES = {
    "marionette.port": 0,
    # It looks up no name, so it reaches no host, and it collects no telemetry.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
ARROW_DOWN = "\ue015"


class Firefox:
    """Each message is its length, a colon and JSON. The commands are those of WebDriver."""

    def __init__(self, stream):
        self._stream = stream
        self._read()  # a greeting
        self.do("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))

    def do(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert not error
        return result.get("value")

    def at(self, selector, command, **parameters):
        [element] = self.do("FindElement", using="css selector", value=selector).values()
        return self.do(command, id=element, **parameters)

    def text(self, selector):
        return self.at(selector, "GetElementText").strip()

    def rules_shown(self):
        script = """return [...document.querySelectorAll(".card")]
            .filter((card) => card.checkVisibility()).map((card) => card.dataset.rule)"""
        return self.do("ExecuteScript", script=script, args=[])


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox-esr or firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = program, "--headless", "--marionette", "--no-remote", "--profile", profile
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(until(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), 120) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.kill()


def test_links_filters_and_back_work_in_firefox(firefox, render, mixed, tmp_path):
    (file := tmp_path / "report.html").write_text(render("html", *mixed), "utf-8")
    firefox.do("Navigate", url=f"{file.as_uri()}#RS-005-6c5ff5739684")
    assert firefox.text(".accepted .card[open] mark") == "price: {type: number}"
    assert firefox.at("h1", "GetElementCSSValue", propertyName="color") == "rgb(194, 38, 46)"

    everything = firefox.rules_shown()
    firefox.at("[type=search]", "ElementSendKeys", text="stock")
    firefox.do("Refresh")
    assert firefox.rules_shown() == ["RS-008"] != everything
    firefox.at("#clear", "ElementClick")
    assert firefox.rules_shown() == everything

    firefox.at("[name=rule]", "ElementSendKeys", text=ARROW_DOWN * 3)
    assert firefox.text("output").startswith("Showing")
    firefox.do("Back")
    until(lambda: firefox.text("output") == "No filter")

    firefox.do("Navigate", url=f"{file.as_uri()}#gone")
    until(lambda: "no gone" in firefox.text("#notice"))
