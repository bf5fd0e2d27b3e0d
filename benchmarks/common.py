"""What the benchmarks share: their arguments, a memo that lets a run resume, and tables."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch


class Bench:
    def __init__(self, description, parts):
        parts = {part.__name__: part for part in parts}
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--data", type=Path, default="data", help="the data sets; see docs/benchmarks.md")
        parser.add_argument("--work", type=Path, default="build/measured", help="what is here is not measured again")
        parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
        arguments = parser.parse_args()
        self.data, self.work = arguments.data, arguments.work
        self.work.mkdir(parents=True, exist_ok=True)
        print(hardware())
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            self.scratch = Path(scratch)
            for name in arguments.only:
                print(f"\n## {name}\n", flush=True)
                parts[name](self)

    def once(self, name, measure, *arguments):
        memo = self.work / f"{name}.json"
        if not memo.exists():
            memo.write_text(json.dumps(measure(*arguments), default=float))
        return json.loads(memo.read_text())


def hardware():
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return f"{found[1] if found else platform.processor()}, {os.cpu_count()} CPUs, {gpu}, torch {torch.__version__}"


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - started, result


def process(*arguments):
    """Run Python with these arguments. Seconds, peak GiB, and the JSON printed."""

    def run():
        with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
            return child.stdout.read(), os.wait4(child.pid, 0)[2].ru_maxrss / 2**20

    seconds, (out, peak) = timed(run)
    return seconds, peak, json.loads(out)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
