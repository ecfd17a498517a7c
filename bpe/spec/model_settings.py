"""What a model's files say beyond its tokens and merges."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self, TypedDict


class Changes(TypedDict, total=False):
    """What a user can give a vocabulary. None leaves a setting as it is."""

    bos_token: str | None
    eos_token: str | None
    pad_token: str | None
    add_bos_token: bool | None
    add_eos_token: bool | None
    chat_template: str | None


class ModelSettings(NamedTuple):
    """None of this changes the ids of a text, unless the caller asks for it."""

    leading: tuple[int, ...] = ()  # `add_special_tokens` puts these before a text, such as <s>
    closing: tuple[int, ...] = ()  # and these after it
    bos_token_id: int | None = None
    eos_token_id: int | None = None
    chat_template: str | None = None
    context_length: int | None = None
    other_roles: tuple[tuple[str, int], ...] = ()  # such as ("pad_token", 0)
    other_templates: tuple[tuple[str, str], ...] = ()  # by name, such as "tool_use"
    # We act on neither of these, and keep them as JSON for the files that we write.
    post_processor: str | None = None  # Hugging Face's, with its rule for a pair of texts
    options: str | None = None  # those of transformers, such as the side to pad on

    def put_around(self, ids: list[int]) -> list[int]:
        """Add the leading and closing ids to this very list, and return it."""
        ids[:0] = self.leading
        ids += self.closing
        return ids

    @property
    def overhead(self) -> int:
        return len(self.leading) + len(self.closing)

    def with_ends(self, adds_bos: bool | None, adds_eos: bool | None) -> Self:
        """Return a copy in which bos leads and eos closes, or not. None leaves that end alone."""
        model = self
        if adds_bos is not None:
            model = model._replace(leading=_alone(self.bos_token_id if adds_bos else None))
        if adds_eos is not None:
            model = model._replace(closing=_alone(self.eos_token_id if adds_eos else None))
        return model

    @property
    def roles(self) -> dict[str, int]:
        """The tokens that a chat template may name, such as "bos_token"."""
        ends = {"bos_token": self.bos_token_id, "eos_token": self.eos_token_id}
        return {role: n for role, n in ends.items() if n is not None} | dict(self.other_roles)

    def with_roles(self, roles: Mapping[str, int | None]) -> Self:
        """Return a copy with these roles changed. None takes a role away."""
        ids = {role: n for role, n in {**self.roles, **roles}.items() if n is not None}
        return self._replace(
            bos_token_id=ids.pop("bos_token", None),
            eos_token_id=ids.pop("eos_token", None),
            other_roles=tuple(sorted(ids.items())),
        )

    @property
    def templates(self) -> dict[str, str]:
        default = {} if self.chat_template is None else {"default": self.chat_template}
        return default | dict(self.other_templates)

    def with_templates(self, templates: Mapping[str, str]) -> Self:
        """Return a copy with only these chat templates."""
        others = sorted(item for item in templates.items() if item[0] != "default")
        return self._replace(chat_template=templates.get("default"), other_templates=tuple(others))

    def changed(self, changes: Changes, added_ids: Mapping[str, int]) -> Self:
        """Return a copy with a user's changes, whose tokens must be among `added_ids`."""
        roles = {}
        for key, value in changes.items():
            if key not in Changes.__annotations__:
                raise TypeError(
                    f"{key} is no setting; there are {', '.join(Changes.__annotations__)}"
                )
            if value is None:
                continue
            kind = bool if key.startswith("add_") else str
            if not isinstance(value, kind):
                raise TypeError(f"{key} must be a {kind.__name__}, not {type(value).__name__}")
            if isinstance(value, str) and key != "chat_template":
                if value not in added_ids:
                    known = ", ".join(list(added_ids)[:5]) or "none"
                    raise ValueError(f"the {key} {value!r:.60} is no special token; it has {known}")
                roles[key] = added_ids[value]
        model = self.with_roles(roles)
        adds_bos, adds_eos = changes.get("add_bos_token"), changes.get("add_eos_token")
        if adds_bos is None and "bos_token" in roles:
            adds_bos = True
        if adds_eos is None and self.closing == (self.eos_token_id,):
            adds_eos = True  # a new eos takes the old one's place
        for role, is_added in [("bos_token", adds_bos), ("eos_token", adds_eos)]:
            if is_added and role not in model.roles:
                raise ValueError(f"there is no {role} to add to each text; name one")
        if (template := changes.get("chat_template")) is not None:
            model = model._replace(chat_template=template)
        return model.with_ends(adds_bos, adds_eos)

    def renumbered(self, new_id: Callable[[int], int | None]) -> Self:
        """Return a copy for a vocabulary whose ids have moved. None stands for a lost token.

        >>> moved = ModelSettings((1,), (2,), 1, 2).renumbered({1: 7}.get)
        >>> moved.leading, moved.closing, moved.roles
        ((7,), (), {'bos_token': 7})
        """
        leading = tuple(n for n in map(new_id, self.leading) if n is not None)
        closing = tuple(n for n in map(new_id, self.closing) if n is not None)
        roles = {role: new_id(token_id) for role, token_id in self.roles.items()}
        return self._replace(leading=leading, closing=closing).with_roles(roles)


def _alone(token_id: int | None) -> tuple[int, ...]:
    return () if token_id is None else (token_id,)
