"""A model's name gives its own tokenizer or a KeyError, however a provider spells it."""

import pytest
import tiktoken
from genai_prices.data import providers

import bpe
from bpe import model, open_models, windows
from bpe.catalog.google_files import GEMMA_2, GEMMA_3

pytestmark = pytest.mark.usefixtures("vocabularies")

ENCODINGS = {
    "o200k_base": """
        gpt-4-1 gpt-4-1-mini gpt-4_1-nano gpt-4-5-preview GPT-4o Azure/GPT-4.1 gpt-4-o-preview
        gpt-5-1-codex gpt-5-2025-08-07 gpt-5.6-sol O3-Mini o3:batch ft:gpt-4-1-mini:org::id
        ft:gpt-5.4-mini:org:a/b:id openai/ft:gpt-4o:org::id gpt-4o-mini-2024-07-18.ft-0e208cf3
    """,
    "cl100k_base": """
        GPT-4 gpt-4-0613 gpt-4-32k gpt-4-1106-preview gpt-4-turbo-2024-04-09 gpt-3-5-turbo
        gpt-35-turbo-16k ft:gpt-4-0613:org::id Text-Embedding-3-Small
    """,
    "o200k_harmony": "gpt-oss:20b groq/openai/gpt-oss-120b",
    "gpt2": "GPT2 openai-community/gpt2",
}
REPOSITORIES = {
    "Qwen/Qwen2-7B": "qwen-2-1.5b-instruct qwen2:7b",
    "Qwen/Qwen2.5-7B": "qwen2-5-7b Qwen2_5-VL-7B qwen2p5-coder-0p5b qwen-v2p5-7b qwen2.5-coder:32b",
    "Qwen/Qwen3-8B": "qwen3-8b QWEN3:0.6B qwen3-1p7b qwen3:30b-a3b-q4_K_M qwen3-14b-04-28",
    "meta-llama/Meta-Llama-3-8B": "llama3 llama3-70b-8192 llama-v3-8b llama3:latest",
    "meta-llama/Llama-3.1-8B": "llama-3-1-8b Meta-Llama-3_1-70B-Instruct llama-v3p1-8b-instruct",
    "meta-llama/Llama-3.2-1B": "watsonx/meta-llama/llama-3-2-1b-instruct ollama/llama3.2-vision",
    "meta-llama/Llama-4-Scout-17B-16E": "Llama-4-Maverick-17B-128E-Instruct-FP8 llama4:scout",
    "deepseek-ai/DeepSeek-V3": "deepseek-chat-v3-0324 deepseek/deepseek-chat-v3:free deepseek_v3",
    "deepseek-ai/DeepSeek-V4-Flash": "deepseek/deepseek-chat DeepSeek-Reasoner deepseek-v4p1-flash",
    "deepseek-ai/DeepSeek-V3.1": "deepseek-v3p1 deepseek-chat-v3-1 deepseek-v3.1-terminus",
    "deepseek-ai/DeepSeek-V3.2": "deepseek-v3-2 DeepSeek-V3.2-Exp",
    "deepseek-ai/DeepSeek-R1": "deepseek-r1 ollama/deepseek-r1:671b deepseek/deepseek-r1:free",
    "Qwen/Qwen3.5-9B": "qwen3-5-9b qwen3_5-9b Qwen3.5-397B-A17B-FP8",
    "Qwen/Qwen3.8-27B": "qwen3-8-27b Qwen3.8-2.4T-A95B",
    "Qwen/Qwen4-35B-A3B": "qwen4:latest",
    "meta-llama/Llama-2-7b-chat-hf": "llama-2 llama2:13b Llama-2-70b-chat-hf",
    GEMMA_2: "gemma-2-2b-it gemma2:9b gemma-7b gemma:2b gemma-1.1-7b-it",
    GEMMA_3: "gemma-3-270m gemma3:4b-it-qat gemini-2.5-flash models/gemini-3-pro-preview",
    "google/gemma-3n-E4B-it": "gemma3n:e2b",
    "google/gemma-4-E4B-it": "gemma-4-26b-a4b-it gemini/gemini-3.5-flash gemini-3-1-flash-lite",
    "mistralai/Mistral-7B-Instruct-v0.2": "mistral:7b-instruct-v0.2-q4_0",
    "mistralai/Mistral-7B-Instruct-v0.3": "open-mistral-7b Mistral-7B-Instruct-v0.3 mistral:7b",
    "mistralai/Mistral-Small-3.1-24B-Instruct-2503": "mistral-small-2503 mistral-small3.1:24b",
    "mistralai/Mistral-Large-4-1T-A52B": "mistral/mistral-large-latest mistral-large-4-0",
    "mistralai/Ministral-3-14B-Instruct-2512": "ministral-8b-latest Ministral-3-8B-Base-2512",
    "mistralai/Mixtral-8x7B-Instruct-v0.1": "mixtral:8x7b mixtral-8x7b-32768",
    "moonshotai/Kimi-K2-Instruct": "kimi-k2-0905-preview kimi-k2:1t-cloud",
    "moonshotai/Kimi-K2.5": "kimi-k2p5 moonshot/kimi-k2.5",
    "zai-org/GLM-4.5": "glm-4p5-air",
    "zai-org/GLM-5.3-Flash": "zai/glm-5-3-flash",
    "microsoft/Phi-3-mini-4k-instruct": "phi3:mini Phi-3-medium-128k-instruct",
    "microsoft/phi-4": "phi4:14b",
    "microsoft/Phi-4-mini-instruct": "phi4-mini",
}
UNKNOWN = """
    gpt-50 gpt-5.9 gpt-5-9-mini gpt-5.10 gpt-4-2 gpt-4.2 ft:gpt-4.2:org::id ft:gpt-50 o3-5
    someone/gpt2 o1-labs/model qwen3-9-9b qwen3-7-plus qwen3_9-9b qwen3p6-plus qwen4-max
    qwen3-max qwen3-embedding-8b qwen3-tts qwen3guard-gen-8b qwen2-vl-7b qwen-2b llama-3-4-8b
    llama-4-1 llama-3-chinese-8b llama3-groq-8b-8192-tool-use-preview llama-guard-3-8b
    deepseek-v3-3 deepseek-v3p3 deepseek-chat-v3.3 deepseek-chat-v3-3 deepseek-chat-0324
    deepseek-chat:free openrouter/deepseek/deepseek-chat deepseek-v4-2 deepseek-v4-distill-qwen-7b
    deepseek-r1:8b ollama/deepseek-r1 deepseek-r1-0528-qwen3-8b gemma gemma-5 phi-3-small-8k
    mistral-large mistral-large-2402 mistral-large:latest azure_ai/mistral-large-latest
    mistral-7b-v0.4 mistral-medium-3 mistral-embed codestral-latest ministral-3b mistral-5-flash
    mixtral-8x22b-v0.1 kimi-k3.2-flash kimi-latest glm-4 glm-5-turbo glm-5.5
"""


def pairs(table):
    return [(name, answer) for answer, names in table.items() for name in names.split()]


@pytest.mark.parametrize(("name", "encoding"), pairs(ENCODINGS))
def test_openais_models(name, encoding):
    assert bpe.encoding_name_for_model(name) == encoding


@pytest.mark.parametrize(("name", "repository"), pairs(REPOSITORIES))
def test_open_models(name, repository):
    assert open_models.look_up(name)[1] == repository


@pytest.mark.parametrize("name", [*UNKNOWN.split(), "", "/", "ft:"])
def test_other_versions_and_variants_are_not_guessed(name):
    with pytest.raises(KeyError, match="Could not automatically map"):
        bpe.encoding_for_model(name)


@pytest.mark.parametrize("name", ["gemini-1.5-pro", "gemini-3.5-flash-lite", "gemini-2.5-flash-8b"])
def test_a_gemini_that_the_sdk_does_not_map(name):
    with pytest.raises(KeyError, match=r"SDK names no tokenizer.*gemini-2\.5-pro"):
        bpe.encoding_for_model(name)


def test_every_name_in_the_table_gives_its_own_row():
    for name, (_, source) in open_models.OPEN_MODELS.items():
        assert open_models.look_up(name)[1] == source


def test_an_open_models_limit_is_known_only_at_its_maker():
    for limit in (windows.context_window, windows.input_limit):
        assert limit("kimi-k2.5") == limit("moonshot/Kimi-K2-5") == 262_144
        for name in ("groq/kimi-k2.5", "kimi-k2.5:cloud", "kimi-k2", "someone/glm-5", "gemma-3"):
            assert limit(name) is None


def test_the_commands_read_names_alike(run):
    for option in ("-m", "-e"):
        assert run("encode", option, "OpenAI/GPT-4-1-mini", "-t", "hello").out.split() == ["24912"]
        assert run("count", option, "qwen3-9-9b", "-t", "a").code == 2


def test_every_listed_model_that_tiktoken_knows_keeps_its_encoding():
    [openai] = [provider for provider in providers if provider.id == "openai"]
    prefixes = tuple(tiktoken.model.MODEL_PREFIX_TO_ENCODING)
    names = [listed.id for listed in openai.models if listed.id.startswith(prefixes)]
    assert len(names) > 40
    for name in names:
        if not name.startswith("ft:gpt-4.1"):  # tiktoken takes these for GPT-4
            assert bpe.encoding_name_for_model(name) == tiktoken.encoding_name_for_model(name)


def test_programs_add_names_and_prefixes_as_in_tiktoken(monkeypatch):
    monkeypatch.setitem(model.MODEL_TO_ENCODING, "Ours/House_1", "gpt2")
    for prefix in ("Shed-1", "barn/", "gpt-5.", "gpt-6"):
        monkeypatch.setitem(model.MODEL_PREFIX_TO_ENCODING, prefix, "p50k_base")
    assert bpe.encoding_name_for_model("Ours/House_1") == "gpt2"
    for name in ("Shed-1-2", "shed-10", "azure/Shed-1.5", "barn/x", "gpt-5-9", "gpt-6.1-sol"):
        assert bpe.encoding_name_for_model(name) == "p50k_base"


def test_a_change_to_a_table_outdates_earlier_answers(monkeypatch):
    name = "GPT-4o-2024-08-06"
    assert bpe.encoding_name_for_model(name) == "o200k_base"
    monkeypatch.setitem(model.MODEL_PREFIX_TO_ENCODING, "gpt-4o-", "p50k_base")
    assert bpe.encoding_name_for_model(name) == "p50k_base"
    monkeypatch.setattr(model, "MODEL_TO_ENCODING", {name.lower(): "r50k_base"})
    assert bpe.encoding_name_for_model(name) == "r50k_base"
    monkeypatch.undo()
    assert bpe.encoding_name_for_model(name) == "o200k_base"


def test_programs_add_open_models_with_all_their_variants(monkeypatch):
    for family in ("qwen3.5", "Qwen3-Embedding"):
        monkeypatch.setitem(open_models.OPEN_MODELS, family, ("file", f"ours/{family}"))
    assert open_models.look_up("qwen3-5-omni-plus")[1] == "ours/qwen3.5"
    assert open_models.look_up("qwen3-embedding:8b")[1] == "ours/Qwen3-Embedding"
