"""Printing where standard output or error is not Unicode: symbols that it lacks are spelled out."""

import codecs
import io
import sys
import unicodedata

ERRORS = "tdlab-spell-out"

SPELLINGS = {
    **dict(zip("↑↓←→⇑⇓⇐⇒", "^v<>^v<>", strict=True)),
    **dict(zip("↖↗↙↘⇖⇗⇙⇘", "79137913", strict=True)),  # keypad digits, since a cell holds one character
    **dict(zip("−–×·′’─│━", "--x.''-|-", strict=True)),
    **{"λ": "lambda", "Σ": "sum", "±": "+/-", "≤": "<=", "≥": ">=", "≈": "~", "∞": "inf", "√": "sqrt"},
    **{"…": "...", "§": "section ", "°": " deg", "‖": "||", "⁻": "-"},
    **{power: f"^{digit}" for digit, power in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}


def spell_out_missing_symbols() -> None:
    """Spell out the characters that a stream cannot encode, unless the user chose an error handler."""
    codecs.register_error(ERRORS, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper) or stream.closed:
            continue
        is_unicode = codecs.lookup(stream.encoding).name.startswith("utf")
        if not is_unicode and stream.errors in ("strict", "surrogateescape", "backslashreplace"):
            stream.reconfigure(errors=ERRORS)


def use_utf8() -> None:
    """Switch standard output to UTF-8, for when it carries a file's content and no character may change."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def _spell_out(error: UnicodeError) -> tuple[str | bytes, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    if error.object.endswith((") ←", "w ←"), 0, error.start + 1):  # in a formula, not in a grid
        return "<-", error.start + 1
    return _spelling(error.object[error.start]), error.start + 1


def _spelling(character: str) -> str | bytes:
    if character in SPELLINGS:
        return SPELLINGS[character]
    match unicodedata.name(character, "").split():
        case ["GREEK", size, "LETTER", name]:
            return name.lower() if size == "SMALL" else name.title()
    if "\udc80" <= character <= "\udcff":  # a byte of a file's name that Python could not decode
        return character.encode("ascii", "surrogateescape")
    return character.encode("ascii", "backslashreplace")
