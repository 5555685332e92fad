"""Ctrl-C: holding it back during a save, and ending the command without a traceback."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

EXIT_CODE = 130

REPEAT_AFTER = 1.0
"""The command ignores a second Ctrl-C within this many seconds, so that it has time to save."""


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """A Ctrl-C inside this block takes effect when the block has ended."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield  # no KeyboardInterrupt can arrive here
        return
    frames = []
    signal.signal(signal.SIGINT, lambda _, frame: frames.append(frame))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if frames:
            handler(signal.SIGINT, frames[0])


@contextlib.contextmanager
def hidden_from_children() -> Iterator[None]:
    """Processes started in this block never receive Ctrl-C, even while importing. The parent stops them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it inside the block would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def exit_at_once_if_command() -> None:
    """If this process is the command, make Ctrl-C exit at once: while it imports, it has nothing to save."""
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # Python is still looking for the module that it was told to run
        program = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
    is_command = os.path.basename(program) in ("tdlab", "tdlab.exe")
    if is_command and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)


def _exit_at_once(*_: object) -> None:
    os._exit(EXIT_CODE)


@contextlib.contextmanager
def ending_quietly() -> Iterator[None]:
    """Wraps the command's work. After a Ctrl-C, any exception exits with code 130 and no traceback.

    A library that is interrupted while it imports or compiles may raise another error in its place.
    """
    if signal.getsignal(signal.SIGINT) is not _exit_at_once:  # another program's process, or Ctrl-C is off
        yield
        return
    handler = _Handler()
    sys.excepthook, sys.unraisablehook = handler.show_error, handler.show_unraisable
    try:
        try:
            signal.signal(signal.SIGINT, handler)
            yield
        finally:
            # All that is left is to exit, which waits for any thread that the user's code started.
            waits = sum(not thread.daemon for thread in threading.enumerate()) > 1
            signal.signal(signal.SIGINT, _exit_at_once if waits else signal.SIG_IGN)
    except BaseException as error:
        if not handler.was_pressed or (isinstance(error, SystemExit) and error.code in (0, None)):
            raise
        # After an interrupt inside exec(), which dataclasses use, `python -m` would end by killing itself
        # with the signal. The next exec() clears that.
        exec("")
        sys.exit(EXIT_CODE)


class _Handler:
    """Raises KeyboardInterrupt on Ctrl-C, and hides the errors that follow from it."""

    def __init__(self) -> None:
        self.was_pressed, self._next = False, 0.0

    def __call__(self, *_: object) -> None:
        if (now := time.monotonic()) >= self._next:
            self.was_pressed, self._next = True, now + REPEAT_AFTER
            raise KeyboardInterrupt

    def show_error(self, *error: Any) -> None:
        """Extension modules print the error that stopped their import."""
        if not self.was_pressed:
            sys.__excepthook__(*error)

    def show_unraisable(self, unraisable: Any) -> None:
        """Python discards an interrupt inside a destructor or an LLVM callback, so send it again."""
        if not self.was_pressed:
            sys.__unraisablehook__(unraisable)
        elif isinstance(unraisable.exc_value, KeyboardInterrupt):
            threading.Timer(0.01, self._press_again).start()

    def _press_again(self) -> None:
        self._next = 0.0
        signal.raise_signal(signal.SIGINT)
