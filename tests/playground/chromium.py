"""The browser of the playground's tests and of its benchmark."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

MISSING = "no browser: install Chromium, or name its program in TDLAB_CHROMIUM"


def find():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("TDLAB_CHROMIUM") or next(filter(None, found), None)


@contextlib.contextmanager
def launched():
    with sync_playwright() as playwright:
        # Playwright's own flags turn off background networking, updates and syncing.
        yield playwright.chromium.launch(executable_path=find(), args=["--disable-quic"])
