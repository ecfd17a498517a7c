"""What the engine does to a text, as `Step`s, so that spans can be traced back through it.

A pattern may drop or add text, and a vocabulary may lose what it has no token for.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from bpe.engines import behaviors
from bpe.engines.interface import Engine
from bpe.engines.places import character_spans
from bpe.spec.vocabulary import Vocabulary
from bpe.text.prefixes import PrefixSpace
from bpe.text.replacing import Replace
from bpe.text.splitting import Pattern, SplitStep
from bpe.text.steps import Change, Step


def as_steps(pattern: Pattern, vocabulary: Vocabulary, engine: Engine) -> list[Step]:
    steps: list[Step] = []
    for step in pattern.steps:
        if step.space_mark:
            steps.append(Replace(step.space_mark, " "))
        if step.prefix_space:
            steps.append(PrefixSpace())
        steps.append(_Split(step._replace(prefix_space=False, space_mark="")))
    if vocabulary.alphabet.may_lose_text:
        steps.append(_UnknownText(vocabulary, engine))
    return steps


class _Split(Step):
    def __init__(self, step: SplitStep) -> None:
        self._step = step

    def is_needed(self, text: str) -> bool:
        return True

    def apply(self, text: str) -> list[str]:
        return behaviors.split(text, Pattern((self._step,)))

    def changes(self, text: str) -> Iterator[Change]:
        return ((start, end, 0) for start, end in behaviors.removed_spans(self._step, text))

    def may_change(self, text: str) -> bool:
        return self._step.changes_text


class _UnknownText(Step):
    """In each piece, what is unknown gives way to the unknown token's text, or to nothing."""

    def __init__(self, vocabulary: Vocabulary, engine: Engine) -> None:
        self._vocabulary, self._engine = vocabulary, engine
        self._is_unknown = lru_cache(2**16)(self._has_no_token)

    def _has_no_token(self, character: str) -> bool:
        vocabulary = self._vocabulary
        units = vocabulary.units(character.encode(errors="surrogatepass"))
        return not all(unit in vocabulary.ids for unit in units)

    def is_needed(self, text: str) -> bool:
        return any(map(self._is_unknown, set(text)))

    may_change = is_needed

    def apply(self, text: str) -> list[str]:
        return [text]  # it is the last step, and only its changes are asked for

    def changes(self, text: str) -> Iterator[Change]:
        vocabulary = self._vocabulary
        if vocabulary.whole_pieces and text.encode() in vocabulary.ids:
            return
        unknown = re.escape("".join(sorted(filter(self._is_unknown, set(text)))))
        for run in re.finditer(f"[{unknown}]" + "+" * vocabulary.alphabet.fuses_unknown, text):
            spelled = self._engine.decode_bytes(self._engine.merge(run[0].encode()))
            [(_, size)] = character_spans([spelled])
            yield *run.span(), size
