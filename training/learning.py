"""The second half of training: from piece counts to an encoding."""

import warnings
from collections.abc import Mapping

from bpe.base.limits import MAX_LEARNED_BYTES, MAX_LEARNED_BYTES_PER_BYTE
from bpe.base.progress import progress_bar
from bpe.core import Encoding
from bpe.corpus.in_memory import Text
from bpe.engines import compiled, interface
from bpe.training import held_out
from bpe.training.growth import Growth
from bpe.training.mixture import Sources, count_mixture, in_units
from bpe.training.pieces import PythonCounter
from bpe.training.plan import Plan
from bpe.training.reference import Learner
from bpe.training.summary import Summary

MERGES_PER_UPDATE = 64  # moving the progress bar takes longer than a merge


class TrainedEncoding(Encoding):
    """An `Encoding`, with the summary of the run that made it."""

    summary: Summary

    def __reduce__(self) -> tuple[object, ...]:
        return *super().__reduce__()[:2], {"name": self.name, "summary": self.summary}


def learn(
    plan: Plan, sources: Sources, held_out_texts: Mapping[str, list[Text]]
) -> TrainedEncoding:
    held_out.check(plan, held_out_texts)
    counter, unit, shares = count_mixture(plan, sources)
    text_bytes = counter.total_bytes()
    byte_limit = MAX_LEARNED_BYTES + MAX_LEARNED_BYTES_PER_BYTE * counter.distinct_bytes()
    growth = Growth(plan, counter, plan.min_frequency * unit)
    learner = _learner(plan, counter, growth)
    del counter  # the learner has its own copy of the pieces
    if not learner.token_count:
        raise ValueError("there is no text to train on")
    curve = _merge(plan, learner, growth, unit, byte_limit)
    del learner

    encoding = TrainedEncoding.from_definition(growth.definition(), plan.result_engine)
    encoding.summary = Summary(
        in_units(text_bytes, unit),
        curve if unit == 1 else [in_units(tokens, unit) for tokens in curve],
        encoding.n_vocab - len(growth.learned),
        shares,
        held_out.measure(encoding, growth, held_out_texts, plan.threads),
    )
    if plan.plot:
        from bpe.training.plot import draw

        draw(encoding.summary, plan.plot)
    return encoding


def _learner(plan: Plan, counter: interface.PieceCounter, growth: Growth) -> interface.Learner:
    rules = growth.symbols.token_list(), plan.ties, plan.max_token_length
    if isinstance(counter, PythonCounter):
        return Learner(growth.as_symbols(counter), *rules)
    pieces = growth.as_symbols(counter) if plan.base else counter
    return compiled.native.Learner(pieces, *rules, plan.merges)


def _merge(
    plan: Plan, learner: interface.Learner, growth: Growth, unit: int, byte_limit: int
) -> list[int]:
    """Learn the tokens. Return the length of the corpus in tokens, at first and after each."""
    watched = learner if plan.on_step and isinstance(learner, Learner) else None
    if watched:
        from bpe.training import recording  # it is slow to import
    needs_ids = bool(plan.base or watched)  # otherwise each merge is simply the next token
    learned, learned_bytes, characters = growth.learned, 0, growth.characters
    curve = [learner.token_count + growth.fallback_tokens]
    with progress_bar(plan.progress, "Merging", plan.merges) as advance:
        while len(learned) < plan.merges:
            pair = learner.best_pair()
            count = learner.best_count if pair else 0
            if characters and characters[-1].gain >= count:
                growth.add_character()
            elif not pair or count < growth.least_count:
                cause = f"occurs {plan.min_frequency:,} times" if pair else "is left to merge"
                size = growth.next_id + len(plan.new_specials)
                warnings.warn(f"training stopped at {size:,} tokens: no pair {cause}", stacklevel=4)
                break
            elif needs_ids:
                top = recording.leading_pairs(watched, growth.id_of_symbol) if watched else []
                token_id = growth.add_merge(pair, learner.merge_pair(pair))
                if watched and plan.on_step and token_id is not None:
                    plan.on_step(recording.record(watched, top, token_id, unit))
            else:
                learned.append(learner.merge_pair(pair))
            if len(learned) == len(curve):  # this step has made a new token
                curve.append(learner.token_count + growth.fallback_tokens)
                learned_bytes += len(learned[-1])
                if learned_bytes > byte_limit:
                    raise _too_many_bytes(growth.next_id - 1, learned[-1], byte_limit)
                if not len(learned) % MERGES_PER_UPDATE:
                    advance(MERGES_PER_UPDATE)
        advance(len(learned) % MERGES_PER_UPDATE)
    return curve


def _too_many_bytes(token_id: int, token: bytes, limit: int) -> ValueError:
    """Once all counts tie, a rule may add to one token again and again, and each stage is kept."""
    return ValueError(
        f"the learned tokens are too long: the limit for this text is {limit:,} bytes in all, and "
        f"token {token_id:,} passes it with {len(token):,} bytes of its own. Ask for a smaller "
        "vocabulary, a maximum token length or a higher minimum frequency"
    )
