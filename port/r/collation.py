"""The order in which R sorts text in an English locale: by letter, then by accent, then small before capital.

It is R's order for Latin scripts. Letters of other scripts follow them by code point, which may not be R's order.
"""

import re
import unicodedata

_SIGNS = "\t\n\v\f\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%`´^¯¨¸°©®+±÷×<=>¬|¦~≤≥¤¢$£¥€"
_ACCENTS = (
    "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307"
    "\u0338\u0327\u0328\u0304\u0335\u0305\u0309\u031b\u0323\u0326\u0361"
)
# Letters that sort as others with a mark, though Unicode does not take them apart.
_SPELLED_OUT = {
    "ß": "s\u0361s",
    "æ": "a\u0361e",
    "œ": "o\u0361e",
    "ø": "o\u0338",
    "đ": "d\u0335",
    "ð": "d\u0361",
    "ħ": "h\u0335",
    "ł": "l\u0335",
}
# Letters of their own, each just after the one given.
_FOLLOWS = {"ı": "i", "ŋ": "n", "ĸ": "q", "ŧ": "t", "þ": "z"}

Key = tuple[list[tuple[int, float]], list[int], list[tuple[bool, bool]]]


def sort_key(text: str, *, numeric: bool = False) -> Key:
    """With `numeric`, a run of digits counts as a number, so that a2 comes before a10."""
    letters: list[tuple[int, float]] = []
    accents: list[int] = []
    cases: list[tuple[bool, bool]] = []
    for piece in re.findall(r"[0-9]{1,250}|." if numeric else ".", text, re.DOTALL):
        plain = unicodedata.normalize("NFKD", piece) if piece not in _SIGNS else piece
        case = (piece.isupper(), plain != unicodedata.normalize("NFD", piece))  # the second marks a form such as ²
        is_number = plain.isascii() and plain.isdigit()
        for part in [plain] if is_number else _SPELLED_OUT.get(plain.lower(), plain.lower()):
            if len(part) == 1 and unicodedata.combining(part):
                accents.append(2 + _ACCENTS.index(part) if part in _ACCENTS else ord(part))
            else:
                letters.append(_letter(part))
                accents.append(1)
            cases.append(case)
    return letters, accents, cases


def _letter(part: str) -> tuple[int, float]:
    if part.isdecimal():
        return 1, int(part)
    if part.isalpha():
        return 2, ord(_FOLLOWS[part]) + 0.5 if part in _FOLLOWS else ord(part)
    return 0, _SIGNS.index(part) if part in _SIGNS else len(_SIGNS) + ord(part)
