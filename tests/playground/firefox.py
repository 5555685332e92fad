"""A stock Firefox, which Playwright drives over WebDriver BiDi."""

import os
import shutil

MISSING = "no Firefox: install it, or name its program in TDLAB_FIREFOX"
OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
    "toolkit.telemetry.enabled": False,
}
"""Playwright's own preferences turn off updates, data reporting and the other background requests."""


def find():
    found = map(shutil.which, ("firefox-esr", "firefox"))
    return os.environ.get("TDLAB_FIREFOX") or next(filter(None, found), None)


def launch(playwright):
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=find(), firefox_user_prefs=OFFLINE
    )
