"""Patterns: the rules that cut text into pieces before any merging."""

from __future__ import annotations

GPT2 = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
O200K = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
)
LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"
GPT2_AS_PUBLISHED = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
DEEPSEEK_STEPS = (
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+"
    "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
NO_SPLITTING = r"[\s\S]+"
NAMED = {"gpt2": GPT2, "cl100k": CL100K, "o200k": O200K, "none": NO_SPLITTING}


class Shape:
    """A well-known pattern as settings of the compiled splitter. The defaults are Llama 3's."""

    contractions = "alone"  # 's and 'll are pieces "alone", a word's "suffix", or "none"
    contractions_ignore_case = True
    word_lead = "any"  # before a word goes "any" one mark or space, a "blank", or "deepseek"'s
    words_by_case = False  # camelCase is two words
    marks_are_letters = False
    digits = 3  # the most in a piece; 0 is any number, with a blank before them
    digits_first = False  # an earlier step cut the digits out, so the rest cannot see them
    trailers = "\r\n"  # join the punctuation before them; if any, a line break also ends a space
    final_space_whole = False  # whitespace that ends the text is one piece

    def __init__(self, **settings: object) -> None:
        vars(self).update(settings)

    def but(self, **settings: object) -> Shape:
        return Shape(**vars(self) | settings)


def _known_shapes() -> dict[tuple[str, ...], Shape]:
    gpt2 = Shape(contractions_ignore_case=False, word_lead="blank", digits=0, trailers="")
    o200k = Shape(contractions="suffix", words_by_case=True, trailers="\r\n/")
    older_cl100k = (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
        r"|\s*[\r\n]|\s+(?!\S)|\s+"
    )
    with_marks = LLAMA3.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
    shapes: dict[tuple[str, ...], Shape] = {
        (GPT2,): gpt2,
        (GPT2_AS_PUBLISHED,): gpt2,
        (GPT2_AS_PUBLISHED.replace("'s|'t|'re|'ve|'m|'ll|'d", "'(?:[sdmt]|ll|ve|re)"),): gpt2,
        (r"\p{N}", GPT2_AS_PUBLISHED): gpt2.but(digits=1, digits_first=True),
        (CL100K,): Shape(final_space_whole=True),
        DEEPSEEK_STEPS: Shape(
            contractions="none", word_lead="deepseek", marks_are_letters=True, digits_first=True
        ),
    }
    for regex, shape in [
        (LLAMA3, Shape()),
        (older_cl100k, Shape()),
        (with_marks, Shape(marks_are_letters=True)),
        (O200K, o200k),
        (O200K.replace(f"{_CONTRACTION}?", ""), o200k.but(contractions="none")),
    ]:
        for digits, repeat in enumerate(["", "{1,2}", "{1,3}"], 1):
            shapes[regex.replace("{1,3}", repeat),] = shape.but(digits=digits)
    return shapes


KNOWN_SHAPES = _known_shapes()


class Behavior:
    """What a step does with its matches. By default, each is a piece. See `bpe.behaviors`."""

    def __init__(
        self, name: str = "Isolated", invert: bool = False, prefix_space: bool = False
    ) -> None:
        self.name = name
        self.invert = invert
        self.prefix_space = prefix_space
        self.is_default = name == "Isolated" and not prefix_space


class Pattern:
    """One or more regexes, in tiktoken's dialect. Each cuts the pieces that the one before made.

    The characters in `lone` are pieces of their own: `bpe.segments` cuts them out beforehand.
    """

    def __init__(self, *steps: str, behaviors: tuple[Behavior, ...] = (), lone: str = "") -> None:
        self.steps = steps
        self.lone = lone
        self.behaviors = behaviors or (Behavior(),) * len(steps)
        self._only_cuts = all(behavior.is_default for behavior in self.behaviors)

    @property
    def shape(self) -> Shape | None:
        """Looked up, so that unpickled copies share one shape, and with it one splitter."""
        return KNOWN_SHAPES.get(self.steps) if self._only_cuts else None

    @classmethod
    def named(cls, name_or_regex: str) -> Pattern:
        return cls(NAMED.get(name_or_regex, name_or_regex))

    @property
    def regex(self) -> str:
        """The pattern as tiktoken and rank files need it."""
        if len(self.steps) != 1:
            raise ValueError(f"its pattern has {len(self.steps)} steps, so it is no single regex")
        if self.lone:
            raise ValueError("its pattern is Digits, which knows more digits than a regex does")
        if not self._only_cuts:
            raise ValueError(f"its pattern splits as {self.behaviors[0].name}, which no regex can")
        return self.steps[0]
