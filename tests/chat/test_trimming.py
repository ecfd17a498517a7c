import copy
import random

import pytest

import bpe
from bpe.chat import estimate_chat, trim_chat
from tests.support.chats import SHAPES, call, say

pytestmark = pytest.mark.usefixtures("vocabularies")


@pytest.fixture
def encoding():
    return bpe.get_encoding("o200k_base")


def lengths(encoding, request, field):
    """Return each different result as the limit falls, until nothing fits."""
    found, limit = [], estimate_chat(encoding, request).tokens
    with pytest.raises(ValueError, match=r"the last message take \d+ tokens"):
        while True:
            trimmed = trim_chat(encoding, request, limit)
            tokens = estimate_chat(encoding, trimmed).tokens
            assert tokens <= limit
            assert trimmed | {field: None} == request | {field: None}
            found.append(trimmed[field])
            limit = tokens - 1
    return found


@pytest.mark.parametrize("shape", SHAPES)
def test_whole_turns_go_first_in_every_shape(encoding, shape):
    request = SHAPES[shape]
    [field] = request.keys() & {"messages", "input", "contents"}
    *system, question, asked, result = request[field]
    turn = [question, asked, result]
    request = request | {field: system + turn * 2 + [asked, result]}
    before = copy.deepcopy(request)
    assert lengths(encoding, request, field) == [
        request[field],
        [*system, *turn, asked, result],
        system + turn,
        [*system, asked, result],
    ]
    assert request == before


def test_lists_and_batch_lines_keep_their_shape_and_their_objects(encoding):
    messages = [say("user", "a"), say("assistant", "b"), say("user", "c")]
    [kept] = trim_chat(encoding, messages, 8)
    assert kept is messages[-1] and trim_chat(encoding, tuple(messages), 8) == (kept,)
    line = {"custom_id": "1", "body": {"messages": messages}}
    assert trim_chat(encoding, line, 8) == {"custom_id": "1", "body": {"messages": [kept]}}
    assert trim_chat(encoding, {"input": "a"}, 8) == {"input": "a"}
    assert trim_chat(encoding, {"contents": ["a", "b"]}, 9) == {"contents": ["a", "b"]}
    with pytest.raises(ValueError, match="take 9 tokens"):  # those are parts of one message
        trim_chat(encoding, {"contents": ["a", "b"]}, 8)


def test_no_call_is_parted_from_its_result(encoding):
    generator = random.Random(1)
    for _ in range(20):
        messages, waiting = [say("system", "s"), say("user", "u")], []
        for number in range(14):
            if waiting and generator.random() < 0.6:
                messages.append(say("tool", "r", tool_call_id=waiting.pop()))
            elif generator.random() < 0.5:
                waiting += (ids := [f"{number}.{n}" for n in range(generator.randint(1, 2))])
                messages.append(say("assistant", None, tool_calls=list(map(call, ids))))
            else:
                messages.append(say(generator.choice(["user", "assistant"]), "x"))
        for kept in lengths(encoding, {"messages": messages}, "messages"):
            calls = {each["id"] for m in kept for each in m.get("tool_calls", [])}
            assert calls - set(waiting) == {m["tool_call_id"] for m in kept if m["role"] == "tool"}
            assert kept[0] is messages[0] and kept[-1] is messages[-1]


def test_what_cannot_be_counted_stays_only_with_tokens_reserved_for_it(encoding):
    messages = [say("user", [{"type": "image_url"}] * 2), say("assistant", "b"), say("user", "c")]
    for reserve in (None, {"audio": 5}):
        with pytest.raises(ValueError, match=r"images cannot be counted.*reserve=\{'images': "):
            trim_chat(encoding, messages, 1000, reserve=reserve)
    assert trim_chat(encoding, messages, 8) == messages[-1:]  # the text alone makes them go
    text = estimate_chat(encoding, messages).tokens
    assert trim_chat(encoding, messages, text, reserve={"images": 0}) == messages
    assert trim_chat(encoding, messages, text + 200, reserve={"images": 100}) == messages
    assert trim_chat(encoding, messages, text + 199, reserve={"images": 100}) == messages[-1:]
    with pytest.raises(ValueError, match="take 207 tokens"):
        trim_chat(encoding, messages[:1], 200, reserve={"images": 100})
    with pytest.raises(ValueError, match="negative"):
        trim_chat(encoding, messages, 8, reserve={"images": -1})
