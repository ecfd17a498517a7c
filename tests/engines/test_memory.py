"""Too little memory, and vocabularies that would take too much."""

import random

import pytest

import bpe

pytestmark = pytest.mark.usefixtures("vocabularies")

WORK = {
    "load": "bpe.Encoding.from_definition(enc.definition).decode([1])",
    "encode": "enc.encode(text)",
    "batch": "enc.encode_batch([text] * 3)",
    "one piece": "enc.encode(piece)",
    "decode": "enc.decode(ids)",
    "train": "bpe.train([text, piece], 3000)",
}


@pytest.mark.linux
@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_a_memory_cap_gives_memory_error_and_leaves_the_encoding_usable(work, python):
    script = f"""
        import random, resource, bpe, bpe.training
        from tests.support.samples import ENGLISH, MIXED
        enc = bpe.get_encoding("cl100k_base")
        text, ids = (ENGLISH + MIXED) * 4, [58040] * 100_000
        piece = "".join(random.Random(0).choices("ACGT", k=1_500_000))
        before, outcomes = enc.encode(MIXED), set()
        for spare in [*range(1, 40, 3), 1000]:
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, -1))
            try:
                {work}
                outcomes.add("done")
            except MemoryError:
                outcomes.add("refused")
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(sorted(outcomes), enc.encode(MIXED) == before)
    """
    assert python(script) == "['done', 'refused'] True"


DNA = "".join(random.Random(0).choices("ACGT", k=100_000))


@pytest.mark.parametrize(
    "options",
    [
        {"ties": "cs336", "engine": "cython"},
        {"ties": "cs336", "engine": "python"},
        {"ties": "cs336", "pattern": "none", "on_step": id},
        {"ties": "first"},
    ],
)
def test_a_tie_rule_that_keeps_growing_one_token_is_refused(options):
    with pytest.raises(ValueError, match="too long: the limit for this text is 36,754,432 bytes"):
        bpe.train(DNA, 32768, **options)


def test_high_counts_do_not_raise_the_limit_on_learned_bytes(engine):
    with pytest.raises(ValueError, match="36,754,432 bytes"):
        bpe.train_from_counts({DNA: 10**9}, 32768, ties="cs336", engine=engine)


@pytest.mark.filterwarnings("ignore:training stopped")
@pytest.mark.parametrize("option", [{"max_token_length": 100}, {"min_frequency": 2}])
def test_the_ways_out_that_the_refusal_names(option):
    enc = bpe.train(DNA, 32768, ties="cs336", **option)
    assert enc.decode(enc.encode(DNA)) == DNA


def test_the_limit_on_learned_bytes_is_inclusive(engine, monkeypatch):
    monkeypatch.setattr("bpe.training.learning.MAX_LEARNED_BYTES_PER_BYTE", 1)
    monkeypatch.setattr("bpe.training.learning.MAX_LEARNED_BYTES", 4)
    enc = bpe.train("edcba", 259, ties="cs336", engine=engine)
    assert enc.decode_tokens_bytes([256, 257, 258]) == [b"ed", b"edc", b"edcb"]
    with pytest.raises(ValueError, match="is 9 bytes in all, and token 259 passes it with 5 "):
        bpe.train("edcba", 260, ties="cs336", engine=engine)
