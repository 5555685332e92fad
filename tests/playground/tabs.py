"""Using the playground from a test: through its socket, or through its page."""

import base64
import json
import time

import numpy as np
from playwright.sync_api import expect

PATIENCE = 120
"""In seconds. Much may have to be compiled first, on a busy machine."""


def floats(text):
    return np.frombuffer(base64.b64decode(text))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


class Tab:
    def __init__(self, socket):
        self.socket, self.sent, self.frame, self.problems, self.files = socket, 0, None, [], {}

    def until(self, condition):
        """The first frame that takes in all that was sent, and meets the condition."""
        deadline = time.monotonic() + PATIENCE
        while not (self.frame and self.frame["done"] == self.sent and condition(self.frame)):
            message = json.loads(self.socket.recv(max(deadline - time.monotonic(), 0)))
            if message["type"] == "frame":
                self.frame = message
                self.socket.send('{"type": "ready"}')
            elif message["type"] == "problem":
                self.problems.append(message["text"])
            elif message["type"] == "file":
                self.files[message["name"]] = base64.b64decode(message["content"])
        return self.frame

    def send(self, type_, **fields):
        self.sent += 1
        self.socket.send(json.dumps({"type": type_, "id": self.sent, **fields}))
        return self.until(lambda frame: True)

    def open(self, content, name="mine.txt"):
        return self.send("open", content=base64.b64encode(content).decode(), name=name)


class Page:
    """Playwright's page, with the playground's own gestures. Each waits until its effect is drawn."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.settle()

    def __getattr__(self, name):
        return getattr(self.page, name)

    def settle(self):
        expect(self.locator("main")).to_have_attribute("aria-busy", "false")

    def button(self, name, side=0):
        return self.get_by_role("button", name=name, exact=True).nth(side)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def part(self, selector, side=0):
        return self.locator(f".learner {selector}").nth(side)

    def cell(self, row, column, width=12):
        """Where a cell's centre is on the first board."""
        size = self.part("canvas").bounding_box()["width"] / width
        return {"x": (column + 0.5) * size, "y": (row + 0.5) * size}

    def paint(self, kind, first, last=None, width=12):
        """One stroke on the first board."""
        self.get_by_label(kind, exact=True).check()
        self.part("canvas").hover(position=self.cell(*first, width))
        self.mouse.down()
        self.part("canvas").hover(position=self.cell(*(last or first), width))
        self.mouse.up()
        self.mouse.move(0, 0)
        self.settle()

    def download(self, name, side=0):
        with self.expect_download() as download:
            self.button(name, side).click()
        return download.value.path()

    def upload(self, name, content):
        self.locator("#file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
