"""The shape of the package. `lint-imports` checks its layers; see .ci/check_source."""

import re
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("vocabularies")

ROOT = Path(__file__).parents[2]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]


def test_the_docs_draw_the_layers_that_are_checked():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = page.partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"^\|[^|]*\| (`[^|]*)\|", table, re.MULTILINE)
    drawn = [set(re.findall(r"\w+", row)) for row in rows]
    checked = SETTINGS["importlinter"]["contracts"][0]["layers"]
    assert drawn == [set(layer.split(" | ")) for layer in checked]


def test_the_top_of_the_package_stays_small():
    assert len(list((ROOT / "bpe").glob("*.py"))) <= 16


def test_every_folder_is_installed():
    folders = [path.parent.relative_to(ROOT) for path in (ROOT / "bpe").rglob("__init__.py")]
    packages = {".".join(folder.parts) for folder in folders} | {"bpe.training"}
    assert packages == set(SETTINGS["setuptools"]["packages"])


@pytest.mark.parametrize("script", sorted(path.name for path in ROOT.glob("scripts/generate_*")))
def test_each_generator_writes_the_table_that_names_it(script):
    table = re.search(r'parent / "(\S+)"', (ROOT / "scripts" / script).read_text("utf-8"))[1]
    assert f"Made by scripts/{script}" in (ROOT / table).read_text("utf-8")


def test_only_training_is_found_beside_the_package():
    found = [
        name for name in ("training", "setup", "tests", "fastpath") if find_spec(f"bpe.{name}")
    ]
    assert found == ["training"]


def test_encoding_imports_nothing_heavy_and_never_tiktoken(python):
    script = """
        import sys, bpe
        enc = bpe.get_encoding("o200k_base")
        enc.decode(enc.encode("hello 世界"))
        heavy = {"click", "dataclasses", "numpy", "regex", "requests", "rich", "tiktoken"}
        print(heavy & sys.modules.keys())
    """
    assert python(script) == "set()"
