import bz2
import gzip
import io
import json
import lzma
import os
import sys

import pyarrow
import pyarrow.parquet
import pytest

from bpe.corpus.blocks import STANDARD_INPUT, Extent, text_blocks
from bpe.corpus.documents import Reading, documents, in_bulk, json_values, one_by_one
from bpe.corpus.json_rows import json_lines
from tests.support.samples import JAPANESE, MIXED

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
ROWS = [JAPANESE, "", "line\u2028separator\x85", MIXED]
JSON_LINES = "".join(json.dumps({"text": row}, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture(params=[1, 7, 2**18], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr("bpe.corpus.blocks.BLOCK_BYTES", request.param)


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        path = tmp_path / name
        if isinstance(data, dict):
            pyarrow.parquet.write_table(pyarrow.table(data), path, row_group_size=3)
        else:
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


def read(path, **options):
    return ["".join(blocks) for _, blocks in documents(Extent(path), Reading(**options))]


@pytest.mark.parametrize("text", ["", "a", MIXED, "a\r\nb\rc\n\n\0\x1a", "a\ufeffb"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_text_stays_as_it_is_but_for_a_byte_order_mark(save, text, mark):
    assert read(save("a.txt", mark + text)) == [text]


@pytest.mark.parametrize(
    "charset", ["cp932", "euc-jp", "iso2022_jp", "gb18030", "utf-16", "utf-16-be", "utf-32"]
)
def test_charsets(save, charset):
    text = "ご注文の商品は、本日１５時に発送しました。\r\n"
    assert read(save("a.txt", text.encode(charset)), charset=charset) == [text]
    row = json.dumps({"text": text}, ensure_ascii=False)
    assert read(save("a.jsonl", row.encode(charset)), charset=charset) == [text]


@pytest.mark.parametrize(
    ("data", "charset", "offset"),
    [
        (b"\xff", "utf-8-sig", 0),
        (b"\xef\xbb", "utf-8-sig", 0),
        (b"\xef\xbb\xbfab\xffcd", "utf-8-sig", 5),
        ("世界世界".encode() + b"\xe4\xb8!", "utf-8-sig", 12),
        ("世界世界".encode() + b"\xe4\xb8", "utf-8-sig", 12),
        (b"a\xed\xa0\x80", "utf-8-sig", 1),
        ("abcあ".encode("cp932"), "utf-8-sig", 3),
        ("あいうえ".encode("cp932") + b"\x82", "cp932", 8),
        ("あいうえ".encode("cp932") + b"\x82 more", "cp932", 8),
        ("abcd".encode("utf-16") + b"e", "utf-16", 10),
        ("abcd".encode("utf-16-le"), "utf-16", 0),
    ],
)
def test_bytes_that_do_not_decode_are_located(save, data, charset, offset):
    with pytest.raises(ValueError, match=rf"a\.txt: the bytes at offset {offset} .*--charset"):
        read(save("a.txt", data), charset=charset)


@pytest.mark.parametrize("charset", ["klingon", "hex", ""])
def test_unknown_charset(save, charset):
    with pytest.raises(ValueError, match="unknown charset"):
        read(save("a.txt", "a"), charset=charset)


@pytest.mark.parametrize(
    "saved",
    [
        JSON_LINES,
        JSON_LINES.rstrip("\n"),
        "\ufeff" + JSON_LINES.replace("\n", "\r\n"),
        "\n" + JSON_LINES.replace("\n", " \n \t\r\n\n"),
    ],
)
def test_json_lines_as_people_save_them(save, saved):
    assert read(save("a.JSONL", saved)) == ROWS


@pytest.mark.parametrize("charset", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "value", ["NaN", "-Infinity", "1e999", "1" * 30, "-0.0", r'"\ud83d"', r'"\udc00\u0000"', "0.1"]
)
def test_each_line_is_what_python_s_json_makes_of_it(save, value, charset):
    lines = [f'{{"a": 1, "a": {value}}}', "[]"]
    path = save("a.jsonl", "\n".join(lines).encode(charset))
    expected = [(f"{path}, line {n}", json.loads(line)) for n, line in enumerate(lines, 1)]
    assert repr(list(json_lines(Extent(path), charset))) == repr(expected)


def test_a_bad_byte_in_any_field_is_placed(save):
    data = JSON_LINES.encode() + b'{"text": "a", "other": "'
    with pytest.raises(ValueError, match=f"at offset {len(data)} are not utf-8"):
        read(save("a.jsonl", data + b'\xff"}\n'))


def test_the_format_follows_the_name_unless_an_option_says(save):
    row = '{"text": "a", "body": "b"}'
    assert read(save("a.ndjson", row)) == read(save("a.txt", row), format="jsonl") == ["a"]
    assert read(save("a.json", row)) == read(save("a.jsonl", row), format="text") == [row]
    assert read(save("a.json", row), field="body") == ["b"]
    with pytest.raises(ValueError, match="unknown format 'xml'"):
        read(save("a.xml", row), format="xml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a"', "not valid JSON Lines .* column 13, near"),
        ('{"text": "a"} {"text": "b"}', "not valid JSON Lines"),
        pytest.param("[" * 20_000, "not valid JSON Lines", id="deep"),
        ('{"body": "a"}', r"there is no field 'text' \(found: 'body'\).*--field"),
        ('["text"]', "there is no field"),
        ('"text"', "there is no field"),
        ("null", "there is no field"),
        ('{"text": null}', "the field 'text' is None, not text"),
        ('{"text": 12}', "the field 'text' is 12, not text"),
    ],
)
def test_a_bad_line_is_named(save, line, message):
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 3: {message}"):
        read(save("a.jsonl", f'{{"text": "fine"}}\n\n{line}\n'))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files(save, suffix):
    compress = COMPRESSORS[suffix].compress
    assert read(save(f"a.jsonl{suffix}", compress(JSON_LINES.encode()))) == ROWS
    assert read(save(f"joined{suffix}", compress(b"one ") + compress(b"two"))) == ["one two"]
    for damaged in (compress(MIXED.encode())[:-9], b"this was never compressed"):
        with pytest.raises(ValueError, match=f"bad{suffix} is damaged"):
            read(save(f"bad{suffix}", damaged))


def test_parquet(save):
    path = save("a.parquet", {"text": ROWS, "body": ["a", "b", None, "d"]})
    assert read(path) == ROWS
    assert read(save("empty.parquet", {"text": pyarrow.array([], "string")})) == []
    with pytest.raises(ValueError, match=r"a\.parquet, row 3: the field 'body' is None"):
        read(path, field="body")
    with pytest.raises(ValueError, match=r"no field 'title' \(found: 'text', 'body'\)"):
        read(path, field="title")
    for damaged in (b"", b"text", path.read_bytes()[:-20]):
        with pytest.raises(ValueError, match="cannot be read as Parquet"):
            read(save("bad.parquet", damaged))


@pytest.mark.parametrize(
    ("name", "module"), [("a.parquet", "pyarrow"), ("a.zst", zstd.__name__.partition(".")[0])]
)
def test_a_missing_extra_is_named(save, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match="`data` extra"):
        read(save(name, b""))


def test_standard_input(save, monkeypatch):
    def given(file):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file))
        return STANDARD_INPUT

    assert read(given(io.BytesIO(b"\xef\xbb\xbfa\r\n"))) == ["a\r\n"]
    assert read(given(io.BytesIO(JSON_LINES.encode())), format="jsonl") == ROWS
    with pytest.raises(ValueError, match="standard input: the bytes at offset 1 "):
        read(given(io.BytesIO(b"a\xff")))
    with save("a.parquet", {"text": ROWS}).open("rb") as file:
        assert read(given(file), format="parquet") == ROWS
    source, sink = os.pipe()
    os.close(sink)
    with open(source, "rb") as pipe, pytest.raises(ValueError, match="not from a pipe"):
        read(given(pipe), format="parquet")


def test_progress_adds_up_to_the_size_of_the_file(save):
    packed = gzip.compress(MIXED.encode())
    files = {"a.txt": MIXED, "a.jsonl": JSON_LINES, "a.gz": packed, "a.parquet": {"text": ROWS}}
    for name, data in files.items():
        path, steps = save(name, data), []
        for _, blocks in one_by_one(in_bulk(Extent(path), Reading(), steps.append)):
            "".join(blocks)
        assert sum(steps) == path.stat().st_size


def test_a_range_of_bytes(save):
    def text(start, stop):
        return "".join(text_blocks(Extent(path, start, stop), "utf-8-sig"))

    path = save("a.txt", "\ufeffab\ufeffcd".encode() + b"\xff")
    assert (text(0, 5), text(5, 10), text(5, 5)) == ("ab", "\ufeffcd", "")
    with pytest.raises(ValueError, match="offset 10 "):
        text(8, None)


def test_json_values(save):
    def values(name, data, **options):
        return [value for _, value in json_values(Extent(save(name, data)), Reading(**options))]

    assert values("a.json", "\ufeff[\r\n 1\r\n]\r\n") == [[1]]
    assert values("a.jsonl", '[1]\n{"a": 2}') == [[1], {"a": 2}]
    assert values("a.jsonl", '{"a": [2]}', field="a") == [[2]]
    assert values("a.parquet", {"a": [[1], [2]]}) == [{"a": [1]}, {"a": [2]}]
    with pytest.raises(ValueError, match=r"a\.json: not valid JSON: .* line 2, column 1"):
        values("a.json", "[1,\n}")
