"""A stock Firefox, driven over the standard protocol WebDriver BiDi, which it speaks with no driver."""

import contextlib
import json
import os
import re
import shutil
import subprocess

from playground.tabs import PATIENCE, eventually
from websockets.sync.client import connect

MISSING = "no Firefox: install it, or name its program in TDLAB_FIREFOX"
OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}


def find():
    found = map(shutil.which, ("firefox-esr", "firefox"))
    return os.environ.get("TDLAB_FIREFOX") or next(filter(None, found), None)


@contextlib.contextmanager
def launched(profile):
    """A tab of a new Firefox, whose profile is the empty folder `profile`."""
    preferences = [f'user_pref("{name}", {json.dumps(value)});' for name, value in OFFLINE.items()]
    (profile / "user.js").write_text("\n".join(preferences))
    line = [find(), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    env, log = os.environ | {"HOME": str(profile)}, profile / "log.txt"
    with log.open("w") as output, subprocess.Popen(line, stdout=output, stderr=output, env=env) as process:
        try:
            address = eventually(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text()))
            assert address, log.read_text()
            with connect(f"{address[0]}/session", proxy=None, open_timeout=PATIENCE) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._context, wait="complete")

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        outcome = self._call("script.evaluate", target={"context": self._context}, **script)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def drag(self, start, end):
        first, last, away = ({"type": "pointerMove", "x": x, "y": y} for x, y in (start, end, (0, 0)))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, down, last, up, away])

    def type(self, key):
        self._perform("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")])
