"""Builds the compiled engine. Without a C compiler the install goes on, and the reference runs."""

import compileall
import os
import sys
import sysconfig
from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# BPE_CHECKED=1 turns on Cython's checks and our invariants, and adds AddressSanitizer and UBSan.
CHECKED = os.environ.get("BPE_CHECKED") == "1"
# BPE_UNOPTIMIZED=1 compiles in a fraction of the time, for checks of packaging.
UNOPTIMIZED = os.environ.get("BPE_UNOPTIMIZED") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []

if sys.platform == "win32":
    FLAGS, AVX2_FLAGS = ["/volatile:ms", "/DCYTHON_INLINE=__forceinline"], ["/arch:AVX2"]
else:
    FAST = ["-O3", "-g0", "-funroll-loops", "-DCYTHON_INLINE=inline __attribute__((always_inline))"]
    # Cython's quick call to a constructor adds 0 to a null pointer, at which UBSan would stop.
    WATCHED = ["-O1", "-g", "-DBPE_CHECKED", "-DCYTHON_VECTORCALL_TPNEW=0", *SANITIZERS]
    FLAGS = WATCHED if CHECKED else ["-O0", "-g0"] if UNOPTIMIZED else FAST
    AVX2_FLAGS = ["-mavx2", "-maes", "-mbmi", "-mbmi2", "-mlzcnt", "-mpopcnt"]

modules = {"cpu": [], "portable": []}
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    modules["avx2"] = AVX2_FLAGS

extensions = cythonize(
    [
        Extension(
            f"bpe._{name}",
            [f"fastpath/{name}.pyx"],
            include_dirs=["fastpath", numpy.get_include()],
            depends=glob("fastpath/base/*.h"),
            extra_compile_args=FLAGS + flags,
            extra_link_args=SANITIZERS,
        )
        for name, flags in modules.items()
    ],
    build_dir="build/checked" if CHECKED else "build/cython",
    compiler_directives={
        "language_level": 3,
        "always_allow_keywords": False,
        "auto_pickle": False,
        "binding": False,
        "cdivision": True,
        "freethreading_compatible": True,
        "boundscheck": CHECKED,
        "wraparound": False,
    },
)
for extension in extensions:
    extension.optional = True

if "editable_wheel" in sys.argv:  # pip compiles bytecode for every other kind of install
    for folder in ("bpe", "training"):
        compileall.compile_dir(folder, quiet=1)

setup(ext_modules=extensions, options={"build_ext": {"parallel": 2, "force": True}})
