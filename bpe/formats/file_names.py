"""The names of vocabulary files, and of the files in a model's folder."""

ENDINGS = (".json", ".model", ".tiktoken", ".gguf")
PAIRS = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}  # GPT-2's tokens and merges

CONFIG, MODEL_CONFIG = "tokenizer_config.json", "config.json"
ROLES, ADDED_TOKENS = "special_tokens_map.json", "added_tokens.json"
TEMPLATE, OLD_TEMPLATE = "chat_template.jinja", "chat_template.json"
TEMPLATE_FOLDER = "additional_chat_templates"
SETTINGS_FILES = (CONFIG, ROLES, ADDED_TOKENS, TEMPLATE, OLD_TEMPLATE, MODEL_CONFIG)
