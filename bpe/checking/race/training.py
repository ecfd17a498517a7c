"""The race of the trainers. Each learns a number of merges from a text, on one thread."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import count
from random import Random
from reprlib import repr as short_repr
from string import ascii_lowercase
from time import perf_counter
from typing import Any

from bpe import textbook
from bpe.checking.race.entries import Against, Function, choose, loaded, one_text
from bpe.checking.race.referee import BUDGET, RUNS, Case, Referee
from bpe.checking.race.results import Race
from bpe.checking.race.worker import Clock, Prepare, Task
from bpe.core import Encoding
from bpe.engines import compiled
from bpe.text.splitting import Pattern
from bpe.training import train
from bpe.training.given_merges import read_merges
from bpe.training.replay import verify_merges

MERGES = [2**n for n in range(2, 12)]
BYTES_PER_MERGE = 16  # in the cases whose text grows with the merges
CHECKS = [("aaabdaaabac", 3), ("low low low lower lower newest newest widest", 8)]
Train = Callable[[tuple[str, int]], object]  # takes the text and the size of the vocabulary


def race_training(
    texts: str | Iterable[str],
    pattern: str = "cl100k",
    *,
    against: Against = None,
    only: Collection[str] | None = None,
    budget: float = BUDGET,
    progress: bool = False,
    clock: Clock = perf_counter,
) -> Race:
    """Time each trainer against the number of merges, on the texts and on worst cases.

    `against` is a function of `(text, vocab_size)` that returns ranks or merges, or a dict of such.
    """
    text = one_text(texts)
    contenders: dict[str, Prepare] = {
        "recount": partial(_recount, Pattern.named(pattern).regex),
        "update": partial(_engine, "python", pattern),
        "cython": partial(_engine, "cython", pattern),
    }
    ours, theirs = choose(contenders, only, against, _theirs)
    referee = Referee("merges", partial(_find_fault, pattern), budget, clock)
    samples = [*CHECKS, (text[:1000], 16)]
    checks = [task for sample, merges in samples if (task := _task(sample, merges, pattern))]
    growing = f"{BYTES_PER_MERGE} bytes a merge"
    cases = {
        "your text": _case(lambda merges: text, pattern),
        f"random words, {growing}": _case(partial(_random_text, "    "), pattern),
        f"one long word, {growing}": _case(partial(_random_text, ""), pattern),
    }
    return referee.hold(ours, theirs, checks, cases, progress)


def _recount(regex: str) -> Train:
    return lambda given: textbook.train(*given, regex)


def _engine(engine: str, pattern: str) -> Train:
    if engine == "cython" and not compiled.is_built():
        raise ValueError("it is not built")
    return lambda given: train(*given, pattern, engine=engine, num_threads=1)


def _theirs(function: Function) -> Train:
    their_train = loaded(function, "text", "vocab_size")

    def call(given: tuple[str, int]) -> object:
        result = their_train(*given)
        # A generator does its work only when it is read, and that belongs to its time.
        return list(result) if isinstance(result, Iterator) else result

    return call


def _random_text(spaces: str, merges: int) -> str:
    return "".join(Random(merges).choices(ascii_lowercase + spaces, k=BYTES_PER_MERGE * merges))


def _case(make_text: Callable[[int], str], pattern: str) -> Case:
    serial = count()
    for merges in MERGES:
        # A number at its end makes each text new, so that no contender gains from a cache.
        tasks = [_task(f"{make_text(merges)} {next(serial)}", merges, pattern) for _ in range(RUNS)]
        if None in tasks:
            return
        yield merges, [[task] for task in tasks if task]


def _task(text: str, merges: int, pattern: str) -> Task | None:
    """Return None if the text has too few pairs. Other tie rules may run out a little sooner."""
    to_spare = merges + merges // 4
    with warnings.catch_warnings(action="ignore"):
        tokens = train(text, 256 + to_spare, pattern).definition.vocabulary.token_list()[256:]
    if len(tokens) < to_spare:
        return None
    description = f"{short_repr(text)} with vocab_size={256 + merges}"
    return Task((text, 256 + merges), tokens[:merges], description)


def _find_fault(pattern: str, task: Task, result: Any) -> str | None:
    if not isinstance(result, Encoding | Iterable) or isinstance(result, str):
        return f"it returns {short_repr(result)}, which is neither ranks nor merges"
    try:
        merges, _ = read_merges(result, pattern)
    except (TypeError, ValueError) as error:
        return f"its result is neither ranks nor merges: {error}"
    if len(merges) != len(task.expected):
        return f"it learns {len(merges):,} merges, and not {len(task.expected):,}"
    if merges == task.expected:
        return None
    report = verify_merges(result, task.given[0], pattern)  # it may only break ties another way
    if report.ok:
        return None
    return (
        f"its merge at index {report.first_wrong} joins {report.pair}, whose count is "
        f"{report.count}, but that of {report.best_pair} is {report.best_count}"
    )
