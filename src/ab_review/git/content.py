"""A file's bytes as text to review. An odd byte or a wrong guess at the encoding must not hide code."""

import re

from ab_review.files import WIDE_BOMS, decode

HEAD = 8000  # the bytes by which a file counts as binary, as in git
_CONTROLS = bytes(byte for byte in range(1, 32) if byte not in b"\t\n\f\r\x1b")
# A long run, but for its first byte, which may end a two-byte character; or a short line with a space or bracket.
_ASCII_RUN = re.compile(rb"[ -~]([ -~]{20,})|(?<=[\n\0])(?=[!-~]{0,20}[ (])([ -~]{6,20})\r?\n")


def is_binary(data: bytes) -> bool:
    head = data[:HEAD]
    if b"\0" not in head or head.startswith(tuple(WIDE_BOMS)):
        return False
    rest = head.replace(b"\0", b"")
    controls = len(rest) - len(rest.translate(None, _CONTROLS))
    return len(rest) * 5 < len(head) or controls * 50 >= len(rest)


def source_text(data: bytes) -> str | None:
    """None for binary data. NUL bytes are dropped, as a shell drops them, and any other stray byte reads `\\xe9`."""
    if is_binary(data):
        return None
    guess = None if _mostly_utf8(data) else decode(data)
    if guess is None or (guess.encode(errors="replace") != data and _hides_code(guess, data)):
        guess = data.decode("utf-8-sig", "backslashreplace")
    return guess.replace("\0", "")


def _mostly_utf8(data: bytes) -> bool:
    """A guess at such a file would garble every line that has an accent, for the sake of one that is damaged."""
    if data.isascii():
        return data.count(b"\0") * 3 < len(data)  # with more it is UTF-16 or UTF-32
    text = data.decode(errors="replace")
    if "\ufffd" not in text:
        return True
    accented = [line for line in text.split("\n") if not line.isascii()]
    return 2 * sum("\ufffd" in line for line in accented) <= len(accented)


def _hides_code(guess: str, data: bytes) -> bool:
    """Whether plain ASCII in the bytes has become something else, as a script does if it is read as UTF-16."""
    if guess.count("\n") < data.count(b"\n") and data.replace(b"\0", b"").lstrip(b"\xff\xfe").isascii():
        return True
    position = 0
    for run in _ASCII_RUN.finditer(data):
        position = guess.find((run[1] or run[2]).decode(), position)
        if position < 0:
            return True
    return False
