"""Compare our ids with another tokenizer's, and report the smallest text on which they differ."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from os import PathLike

from bpe.checking.cases import hard_cases
from bpe.checking.cases.characters import NEWER_THAN_TIKTOKEN
from bpe.checking.diagnosis import PROBES, Cause, Example, diagnose, locate
from bpe.checking.oracles import make_oracle
from bpe.checking.shrinking import Finding, Shrinker
from bpe.checking.sides import Answer, Command, Failure, Function, Library, Recording, Side
from bpe.core import Encoding
from bpe.text.characters import as_plain_str

Against = str | Callable[[str], Iterable[int]] | Sequence[str | PathLike[str]] | PathLike[str]

TIMEOUT = 10.0
LONGEST_TIMEOUT = 86_400
BATCH_CHARACTERS = 2**22  # each batch of the caller's texts gets a new process
ENOUGH = 20  # wrong answers to hard cases, after which more would tell nothing new


@dataclass(frozen=True)
class Difference:
    """The first text that went wrong: where, and then the smallest text like it, and why."""

    text_number: int
    offset: int  # of the piece, in characters
    piece: str  # as it stands in the text, before any normalizer; after a failure, the whole text
    ours: list[int]
    theirs: list[int]
    minimal: str
    minimal_ours: list[int]
    minimal_theirs: list[int]
    cause: Cause
    explanation: str
    after: tuple[str, ...] = ()  # for the cause "state": what to encode before `minimal`


@dataclass
class Report:
    """`ok` means that every text was compared, and no id differed."""

    oracle: str
    texts: int = 0
    characters: int = 0
    tokens: int = 0
    differing_texts: int = 0
    first_difference: Difference | None = None
    oracle_failures: dict[int, str] = field(default_factory=dict)  # by the number of the text
    newer_unicode: bool = False  # all hard cases agree, but not characters new since Unicode 16

    @property
    def ok(self) -> bool:
        return not (self.differing_texts or self.oracle_failures)


def verify(
    encoding: Encoding,
    texts: str | Iterable[str] | None = None,
    *,
    against: Against | None = None,
    special: bool = False,
    seed: int = 0,
    timeout: float = TIMEOUT,
) -> Report:
    """Encode each text with `encoding` and with another tokenizer, and compare the ids.

    Without `texts`, the texts are `hard_cases(encoding, seed=seed)`. `against` is a function from
    a text to ids, a command as a list of words, the `Path` of a file of texts and ids, or the name
    of a library; by default, the library whose format the vocabulary has. With `special`, special
    tokens are allowed; otherwise their text is ordinary. `timeout` is in seconds, for each text.

    >>> import bpe
    >>> toy = bpe.train("low lower lowest", 260)
    >>> found = verify(toy, against=lambda text: toy.encode(text.strip())).first_difference
    >>> found.minimal, found.cause
    (' ', 'text')
    """
    if not isinstance(encoding, Encoding):
        raise TypeError(f"expected an Encoding of bpe's, not {encoding!r:.60}")
    if isinstance(against, PathLike):
        if texts is not None:
            raise ValueError("a file of ids holds its own texts, so give no others")
        return _verify_recording(encoding, Recording(against), special)
    side = _side(encoding, against, special, timeout)
    judge = _Judge(encoding, special, side.name)
    if texts is None:
        cases = hard_cases(encoding, seed=seed, special=special)
        judge.hear(side, [case.text for case in cases], ENOUGH)
        if judge.report.ok:
            with suppress(ValueError):  # the vocabulary may lack their bytes
                ours = encoding.encode_ordinary(NEWER_THAN_TIKTOKEN)
                judge.report.newer_unicode = list(side.answers([NEWER_THAN_TIKTOKEN])) != [ours]
    else:
        for batch in _batches(texts):
            if not judge.hear(side, batch):
                break
        if not judge.report.texts:  # a spent iterator must not pass for agreement
            raise ValueError("there is no text to verify")
    judge.conclude(side)
    return judge.report


def _side(encoding: Encoding, against: object, special: bool, timeout: float) -> Side:
    if not 0 < timeout <= LONGEST_TIMEOUT:
        raise ValueError(f"the timeout must be above 0 and at most {LONGEST_TIMEOUT:,} seconds")
    if against is None or isinstance(against, str):
        return Library(make_oracle(encoding, against, special))
    if callable(against):
        return Function(against, timeout)
    if isinstance(against, list | tuple):
        return Command(against, timeout)
    raise TypeError(
        "against must be a function, a command as a list of words, a Path or a library's name, "
        f"not {against!r:.60}"
    )


def _batches(texts: str | Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in [texts] if isinstance(texts, str) else texts:
        batch.append(as_plain_str(text))
        size += len(text) + 1
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _verify_recording(encoding: Encoding, recording: Recording, special: bool) -> Report:
    """A file cannot be asked about smaller texts, so its shortest wrong one has to do."""
    judge = _Judge(encoding, special, recording.name)
    shortest: Finding | None = None
    for _, text, ids in recording.rows():
        if not judge.compare(text, ids) and (not shortest or len(text) < len(shortest.text)):
            shortest = Finding(text, ids)
    if not judge.report.texts:
        raise ValueError(f"{recording.name} holds no texts")
    if shortest:
        judge.describe(shortest)
    return judge.report


class _Judge:
    """Keeps the report, and the first answers as evidence."""

    def __init__(self, encoding: Encoding, special: bool, name: str) -> None:
        self.report = Report(name)
        self._encoding = encoding
        self._special = special
        self._ours = encoding.pipeline(special).encode
        self._first: tuple[int, Finding] | None = None  # with the number of its text
        self._examples: dict[bool, list[Example]] = {True: [], False: []}  # right ones, wrong ones

    def hear(self, side: Side, texts: list[str], enough: int | None = None) -> bool:
        """Compare one batch. Return whether the other side can go on."""
        report = self.report
        with closing(side.answers(texts)) as answers:
            for number, answer in enumerate(answers):
                if isinstance(answer, Failure) and isinstance(side, Library):
                    self.count(texts[number], answer)  # a library's crash is no difference
                elif not self.compare(texts[number], answer, texts, number):
                    is_enough = report.differing_texts + len(report.oracle_failures) == enough
                    if is_enough or (isinstance(answer, Failure) and answer.is_fatal):
                        return False
        return True

    def compare(self, text: str, answer: Answer, batch: Sequence[str] = (), place: int = 0) -> bool:
        number = self.report.texts
        is_right = self.count(text, answer)
        if not (is_right or self._first):
            self._first = number, Finding(text, answer, tuple(batch[:place]))
        if not isinstance(answer, Failure) and len(self._examples[is_right]) < ENOUGH:
            self._examples[is_right].append((text, answer))
        return is_right

    def count(self, text: str, answer: Answer) -> bool:
        report, ours = self.report, self._ours(text)
        if isinstance(answer, Failure):
            report.oracle_failures[report.texts] = answer.message
        elif answer != ours:
            report.differing_texts += 1
        report.texts += 1
        report.characters += len(text)
        report.tokens += len(ours)
        return answer == ours

    def conclude(self, side: Side) -> None:
        if self._first:
            _, found = self._first
            minimal = Shrinker(side, self._ours, found).shrink(self._locate(found)[0])
            if not isinstance(minimal.answer, Failure):
                answers = zip(PROBES, list(side.answers(PROBES)), strict=False)
                self._examples[False] += [(t, ids) for t, ids in answers if isinstance(ids, list)]
            self.describe(minimal)

    def describe(self, minimal: Finding) -> None:
        assert self._first
        number, found = self._first
        text, answer, after = minimal
        self.report.first_difference = Difference(
            number,
            *self._locate(found),
            text,
            self._ours(text),
            [] if isinstance(answer, Failure) else answer,
            *self._diagnose(minimal),
            after,
        )

    def _locate(self, found: Finding) -> tuple[int, str, list[int], list[int]]:
        if isinstance(found.answer, Failure):
            return 0, found.text, self._ours(found.text), []
        return locate(self._encoding, self._special, found.text, found.answer)

    def _diagnose(self, minimal: Finding) -> tuple[Cause, str]:
        text, answer, after = minimal
        if isinstance(answer, Failure):
            when = ", but only after other texts" if after else ""
            return answer.cause, f"It gave no ids{when}: {answer.message}"
        if after:
            return "state", "The ids depend on what was encoded before. Is a cache at fault?"
        others = self._examples[False] + self._examples[True]
        return diagnose(self._encoding, self._special, (text, answer), others)
