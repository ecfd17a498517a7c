"""llama.cpp's tokenizer, as the oracle for a GGUF.

`llama-tokenize` would load the vocabulary again for each text, so we call the library beside it.
Some texts make that library abort, so it runs in a process of its own: this file, as a script.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_LIBRARY_PLACES = ("../lib/libllama.so", "../lib/libllama.dylib", "libllama.so", "libllama.dylib")


def llama_cpp_encoder(path: str | os.PathLike[str], special: bool) -> Callable[[str], list[int]]:
    """Return llama.cpp's `encode`, with no leading token. `special` lets control tokens match."""
    return _Child([str(find_library()), os.fspath(path), "special" if special else ""]).encode


def find_library() -> Path:
    advice = "install it with `conda install -c conda-forge llama.cpp` or `brew install llama.cpp`"
    if (program := shutil.which("llama-tokenize")) is None:
        raise FileNotFoundError(f"llama.cpp's llama-tokenize is not on the PATH; {advice}")
    for place in ["llama.dll"] if os.name == "nt" else _LIBRARY_PLACES:
        if (library := Path(program).resolve().parent / place).is_file():
            return library
    raise FileNotFoundError(f"{program} has no shared library of llama.cpp beside it; {advice}")


class _Child:
    """Sends each text as a line of JSON, and gets a line of ids back."""

    def __init__(self, arguments: list[str]) -> None:
        self._arguments, self._lock = arguments, threading.Lock()
        self._start()
        try:
            self.encode("")
        except RuntimeError:
            raise ValueError(f"llama.cpp cannot load {arguments[1]}") from None

    def _start(self) -> None:
        command, pipe = [sys.executable, "-I", __file__, *self._arguments], subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self._stop = weakref.finalize(self, _stop, self._process)

    def encode(self, text: str) -> list[int]:
        with self._lock:
            if not self._stop.alive:
                self._start()
            process, answer = self._process, b""
            assert process.stdin and process.stdout
            try:
                with suppress(BrokenPipeError):
                    process.stdin.write(json.dumps(text).encode() + b"\n")
                    process.stdin.flush()
                    answer = process.stdout.readline()
            finally:
                if not answer.endswith(b"\n"):
                    self._stop()
        if not answer.endswith(b"\n"):
            raise RuntimeError("llama.cpp crashed on this text")
        return list(json.loads(answer))


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


class _ModelParameters(ctypes.Structure):
    """llama.h's `llama_model_params`, with room to grow. We set only one field."""

    _fields_ = (
        ("earlier", ctypes.c_uint64 * 8),
        ("vocab_only", ctypes.c_bool),
        ("later", ctypes.c_uint64 * 32),
    )


class LlamaVocabulary:
    """A GGUF's vocabulary, loaded by llama.cpp into this process."""

    def __init__(self, library_path: Path, path: Path) -> None:
        self.library = library = ctypes.CDLL(str(library_path))
        library.llama_model_default_params.restype = _ModelParameters
        library.llama_model_load_from_file.restype = ctypes.c_void_p
        library.llama_model_get_vocab.restype = ctypes.c_void_p
        parameters = library.llama_model_default_params()
        parameters.vocab_only = True
        model = ctypes.c_void_p(library.llama_model_load_from_file(os.fsencode(path), parameters))
        if not model:
            raise ValueError(f"llama.cpp cannot load {path}")
        weakref.finalize(self, library.llama_model_free, model)
        self.handle = ctypes.c_void_p(library.llama_model_get_vocab(model))

    def encode(self, text: str, special: bool, add_special_tokens: bool = False) -> list[int]:
        data = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
        room = (ctypes.c_int32 * (6 * len(data) + 8))()  # a space or its prefix can be three bytes
        count = self.library.llama_tokenize(
            self.handle, data, len(data), room, len(room), add_special_tokens, special
        )
        return room[:count]


if __name__ == "__main__":
    os.environ["GGML_NO_BACKTRACE"] = "1"  # or else an abort starts a debugger, which prints
    vocabulary = LlamaVocabulary(Path(sys.argv[1]), Path(sys.argv[2]))
    for line in sys.stdin:
        print(vocabulary.encode(json.loads(line), bool(sys.argv[3])), flush=True)
