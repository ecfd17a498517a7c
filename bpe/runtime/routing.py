"""Choose a text's way in: straight to the engine, or through a pipeline for its special tokens."""

from collections.abc import Collection, Set
from typing import Literal

from bpe.base.lazy import cached_property
from bpe.engines import make_engine
from bpe.runtime.pipeline import Pipeline
from bpe.spec.definition import Definition

Allowed = Literal["all"] | Set[str]
Disallowed = Literal["all"] | Collection[str]

ALL: Literal["all"] = "all"
NONE: frozenset[str] = frozenset()
KEPT_PIPELINES = 64


def _are_choices_of_tokens(allowed: object, disallowed: object) -> bool:
    """One token on its own would pass for the set of its characters."""
    return (allowed == ALL or not isinstance(allowed, str | bytes | None)) and (
        disallowed == ALL or not (disallowed and isinstance(disallowed, str | bytes))
    )


class Router:
    """The base of `Encoding`, so that a short text pays for no further look-up."""

    def __init__(self, definition: Definition, engine: str) -> None:
        self.definition = definition
        self._engine = make_engine(engine, definition)
        self._pipelines: dict[object, Pipeline] = {}
        self._ordinary = self._pipeline(NONE, NONE)
        self._gate = self._ordinary.gate
        self._gate_of_specials = self._pipeline(NONE, ALL).gate  # no text with one is plain

    def pipeline(self, special: bool = False, of_bytes: bool = False) -> Pipeline:
        """Return what bpe's own tools build on. Special tokens all match, or are ordinary text."""
        if of_bytes:
            return (
                self._byte_pipeline(self.definition.special_tokens) if special else self._of_bytes
            )
        return self._all_allowed if special else self._ordinary

    @cached_property
    def _of_bytes(self) -> Pipeline:
        return self._byte_pipeline(NONE)

    def _byte_pipeline(self, allowed: Collection[str]) -> Pipeline:
        from bpe.runtime.raw_bytes import BytePipeline

        return BytePipeline(self.definition, self._engine, allowed)

    @cached_property
    def _all_allowed(self) -> Pipeline:
        return Pipeline(self.definition, self._engine, self.definition.special_tokens.keys())

    def _pipeline(self, allowed: Allowed, disallowed: Disallowed) -> Pipeline:
        if allowed is ALL and (disallowed is ALL or disallowed is NONE):
            return self._all_allowed  # a short message takes less time than the look-up below
        if not _are_choices_of_tokens(allowed, disallowed):
            raise TypeError(
                "allowed_special and disallowed_special must each be 'all' or a set of tokens, "
                f"not {allowed!r:.60} and {disallowed!r:.60}"
            )
        key = (
            ALL if allowed == ALL else frozenset(allowed),
            ALL if disallowed == ALL else frozenset(disallowed or ()),
        )
        pipeline = self._pipelines.get(key)
        if pipeline is None:
            names = self.definition.special_tokens.keys()
            let_in = names if allowed == ALL else set(allowed)
            kept_out = names - let_in if disallowed == ALL else key[1]
            if len(self._pipelines) >= KEPT_PIPELINES:
                self._pipelines.clear()
            pipeline = Pipeline(self.definition, self._engine, let_in, kept_out)
            self._pipelines[key] = pipeline
        return pipeline

    def _needs_only_the_engine(self, text: str, allowed: Allowed, disallowed: Disallowed) -> bool:
        """Only the usual types of argument take this shortcut. `_pipeline` checks all others."""
        if allowed is not NONE and type(allowed) is not set and allowed != ALL:
            return False
        if not allowed and not disallowed:
            return self._gate.is_plain(text)
        return (disallowed is ALL or not disallowed) and self._gate_of_specials.is_plain(text)
