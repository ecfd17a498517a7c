"""Write bpe/text/normal_form_table.py. Needs `pip install unicodedata2==17.0.0`."""

import textwrap
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

import unicodedata2
from unicodedata2 import combining, decomposition, normalize

assert unicodedata2.unidata_version == "17.0.0"
CHARACTERS = list(map(chr, range(0x110000)))

# What can join the character before it: Hangul's vowels and finals, and the second of each pair.
JOINERS = set(CHARACTERS[0x1161:0x1176] + CHARACTERS[0x11A8:0x11C3])
for character in CHARACTERS:
    parts = decomposition(character).split()
    if len(parts) == 2 and "<" not in parts[0] and normalize("NFC", character) == character:
        JOINERS.add(chr(int(parts[1], 16)))


def runs(value_of: Callable[[str], int], with_values: bool = False) -> str:
    words = []
    for value, run in groupby(CHARACTERS, value_of):
        points = list(map(ord, run))
        if value:
            words.append(f"{points[0]:X}+{len(points):X}" + f"={value:X}" * with_values)
    return textwrap.fill(" ".join(words), 100)


def changed_by(form: str) -> str:
    return runs(lambda character: normalize(form, character) != character)


joining = runs(lambda character: normalize("NFD", character)[0] in JOINERS)
compatible = runs(lambda character: normalize("NFKD", character) != normalize("NFD", character))
(Path(__file__).parent.parent / "bpe/text/normal_form_table.py").write_text(f'''\
"""What Unicode 17.0's normal forms may change. Made by scripts/generate_normal_form_table.py.

Each word is a run of code points, in hexadecimal: the first, `+` how many, and perhaps `=` a value.
"""

COMBINING_CLASSES = """
{runs(combining, with_values=True)}
"""
MAY_JOIN_THE_ONE_BEFORE = """
{joining}
"""
CHANGED_BY_NFC = """
{changed_by("NFC")}
"""
CHANGED_BY_NFD = """
{changed_by("NFD")}
"""
CHANGED_FOR_COMPATIBILITY = """
{compatible}
"""
''')
