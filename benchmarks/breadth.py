"""Time the jobs of jobs.py, each beside the best installed library that does it too.

    python benchmarks/breadth.py [VOCABULARY ...] [--only WORD ...]

A vocabulary is a name, a tokenizer.json or a SentencePiece model. A cell is how many times faster
bpe is than the best peer. Where there is none, it is bpe's milliseconds. The cells in which bpe is
slower come again at the end. Each row gets new objects, so that no cache has met its texts.
Commands run on one line, and on 9 MB; `show` and `explain` on a few pages. The peers come with the
`dev` extra and benchmarks/peers.txt.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path

import jobs
import numpy  # noqa: F401 (so that no clock includes it)
from texts import kinds_of_text

import bpe

SIZES = (40, 200_000)  # characters a call


def seconds(call, arguments):
    started = time.perf_counter()
    for argument in arguments:
        call(argument)
    return time.perf_counter() - started


def run_python(words):
    if (done := subprocess.run([sys.executable, *words], capture_output=True)).returncode:
        sys.exit(f"{words} failed: {done.stderr.decode()}")


class Table:
    def __init__(self, words):
        self.words, self.gaps = words, []

    def wants(self, job):
        return not self.words or any(word in job for word in self.words)

    def cell(self, title, times):
        ours = times.pop("bpe")
        if not times:
            return f"{ours * 1000:6.0f} ms"
        best = min(times, key=times.get)
        if times[best] < ours:
            self.gaps.append((times[best] / ours, f"{title}: {ours * 1000:.0f} ms, against {best}"))
        return f"{times[best] / ours:8.1f}x"


def time_methods(table, source, libraries):
    kinds, encoding = kinds_of_text(max(SIZES)), libraries["bpe"]()
    wanted = {job: how for job, how in jobs.METHODS.items() if table.wants(job)}
    for size in SIZES if wanted else ():
        print(f"\n{f'{source[-20:]}, {size:,} a call':34}", *(f"{kind:>9}" for kind in kinds))
        for job, (argument, calls) in wanted.items():
            cells, objects = [], {who: libraries[who]() for who in calls if who in libraries}
            for kind, whole in kinds.items():
                texts = [whole[n : n + size] for n in range(0, len(whole), size)]
                arguments, times = jobs.arguments(argument, texts, encoding), {}
                for who, library in objects.items():
                    call = calls[who](library)
                    seconds(call, jobs.arguments(argument, ["Set up."], encoding))
                    times[who] = seconds(call, arguments)
                cells.append(table.cell(f"{source} {job}, {kind}, {size:,}", times))
            print(f"{job:34}", *cells, flush=True)


def time_tools(table, source, libraries):
    print(f"\n{source[-34:]}")
    for job in filter(table.wants, jobs.TOOLS):
        try:
            times = {
                who: min(seconds(call, [libraries[who]()]) for _ in range(2))
                for who, call in jobs.TOOLS[job].items()
                if who in libraries
            }
        except ValueError as error:  # this vocabulary does not allow the job
            print(f"{job:34} {error!s:.65}")
        else:
            print(f"{job:34}", table.cell(f"{source} {job}", times), flush=True)


def time_commands(table, source, libraries):
    def timed(words, size):
        words = [source if word == "SOURCE" else word.replace("SIZE", size) for word in words]
        return min(seconds(run_python, [words]) for _ in range(2))

    print(f"\n{source[-60:]:60} {'small':>9} {'large':>9}")
    for job, scripts in jobs.commands(source).items():
        if table.wants(job):
            runs = {"bpe": ["-m", *job.split()]}  # unless the job has a script for bpe too
            runs |= {who: ["-c", script] for who, script in scripts.items() if who in libraries}
            cells = []
            for size in ("small", "large") if "SIZE" in job else ("small",):
                times = {who: timed(words, size) for who, words in runs.items()}
                cells.append(table.cell(f"{source} {job.replace('SIZE', size)}", times))
            print(f"{job:60}", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("vocabularies", nargs="*", default=["o200k_base"])
    parser.add_argument("--only", nargs="+", metavar="WORD", help="jobs that hold one of these")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names = bpe.list_encoding_names()
    sources = [s if s in names else str(Path(s).absolute()) for s in options.vocabularies]
    table = Table(options.only)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        texts = [
            t[n : n + 2000] for t in kinds_of_text(600_000).values() for n in range(0, len(t), 2000)
        ]
        for source in sources:
            libraries = jobs.libraries(source)
            jobs.write_inputs(texts, libraries["bpe"]())
            time_methods(table, source, libraries)
            time_tools(table, source, libraries)
            time_commands(table, source, libraries)
    print("\nSlower than a peer:" if table.gaps else "\nNothing is slower than a peer.")
    for ratio, title in sorted(table.gaps):
        print(f"{ratio:5.2f}x {title}")


if __name__ == "__main__":
    main()
