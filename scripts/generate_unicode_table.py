"""Write bpe/text/unicode_table.py. Needs `pip install unicodedata2==16.0.0`, tiktoken's Unicode."""

import textwrap
from itertools import groupby
from pathlib import Path

import unicodedata2

assert unicodedata2.unidata_version == "16.0.0"
runs = [
    (next(points), category)
    for category, points in groupby(range(0x110000), lambda p: unicodedata2.category(chr(p)))
]
starts = textwrap.fill(" ".join(f"{start}," for start, _ in runs), 100)
categories = textwrap.fill(" ".join(category for _, category in runs), 100)
(Path(__file__).parent.parent / "bpe/text/unicode_table.py").write_text(f'''\
"""Unicode 16.0's general categories, as runs. Made by scripts/generate_unicode_table.py."""

# fmt: off
RUN_STARTS: tuple[int, ...] = (
{starts}
)
RUN_CATEGORIES = """
{categories}
""".split()  # noqa: SIM905
''')
