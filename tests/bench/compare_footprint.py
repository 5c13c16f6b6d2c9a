"""Sets Ebb beside libtorch in size, in compile time, and in the time from start to a first result.

    python3 compare_footprint.py BUILD_FOLDER [--rounds N]

The folder holds a static Release build. Exits 1 if the losses differ or a target is missed.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from compare import PEERS

HERE = Path(__file__).resolve().parent
COMPILER = os.environ.get("CXX", "c++")
TORCH = PEERS / "torch"
MOST_BYTES, LEAST_COMPILE_RATIO, LEAST_START_RATIO = 10e6, 4, 20


@dataclass
class Program:
    path: Path
    headers: list[str]
    libraries: list[str]

    def compile(self) -> float:
        """Returns the seconds that it took, without linking."""
        source, code = HERE / "footprint" / f"{self.path.name}.cc", f"{self.path}.o"
        command = [COMPILER, "-std=c++20", "-O2", *self.headers, "-c", str(source), "-o", code]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        subprocess.run([COMPILER, code, "-s", "-o", str(self.path), *self.libraries], check=True)
        return seconds

    def losses(self) -> list[float]:
        return [float(word) for word in subprocess.check_output([self.path, "2", "20"]).split()]

    def seconds_to_first_result(self) -> float:
        start = time.perf_counter()
        with subprocess.Popen([self.path, "0", "1"], stdout=subprocess.PIPE) as process:
            assert process.stdout
            float(process.stdout.readline())
            return time.perf_counter() - start


def programs(archive: Path, scratch: Path) -> tuple[Program, Program]:
    needs = ["-lfmt", "-lhwy", "-lz"]
    ebb = Program(scratch / "with_ebb", [f"-I{HERE.parents[1]}/include"], [str(archive), *needs])
    headers = [f"-isystem{TORCH}/include", f"-isystem{TORCH}/include/torch/csrc/api/include"]
    libraries = [f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib", "-ltorch_cpu", "-lc10"]
    return ebb, Program(scratch / "with_libtorch", headers, libraries)


def stripped_size(archive: Path, scratch: Path) -> int:
    """Of the whole archive as a shared library, to compare like with like."""
    library = scratch / "libebb.so"
    whole = ["-Wl,--whole-archive", str(archive), "-Wl,--no-whole-archive"]
    subprocess.run([COMPILER, "-shared", "-s", *whole, "-o", str(library)], check=True)
    return library.stat().st_size


def report(what: str, ours: float, theirs: float) -> float:
    print(f"{what:20} {ours:9.2f} {theirs:9.2f} {theirs / ours:7.1f}x", flush=True)
    return theirs / ours


def compare(archive: Path, scratch: Path, rounds: int) -> list[str]:
    """Prints a row for each figure. Returns what falls short."""
    print(f"{'':20} {'Ebb':>9} {'libtorch':>9}")
    size = stripped_size(archive, scratch)
    report("library, MB", size / 1e6, (TORCH / "lib/libtorch_cpu.so").stat().st_size / 1e6)

    ebb, torch = programs(archive, scratch)
    compiles = [(ebb.compile(), torch.compile()) for _ in range(rounds)]
    compile_ratio = report("compile, s", *map(min, zip(*compiles, strict=True)))
    losses = zip(ebb.losses(), torch.losses(), strict=True)  # This also warms the file cache.
    agree = all(math.isclose(ours, theirs, rel_tol=1e-3) for ours, theirs in losses)
    starts = [[1e3 * p.seconds_to_first_result() for p in (ebb, torch)] for _ in range(15)]
    start_ratio = report("first result, ms", *map(statistics.median, zip(*starts, strict=True)))

    holds = {
        "the losses differ": agree,
        "the library is too large": size < MOST_BYTES,
        "compiling is too slow": compile_ratio > LEAST_COMPILE_RATIO,
        "starting is too slow": start_ratio > LEAST_START_RATIO,
    }
    return [fault for fault, held in holds.items() if not held]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=2, help="of compiling; the best counts")
    args = parser.parse_args()
    if not (TORCH / "include/torch").is_dir():
        sys.exit(f"There is no libtorch in {TORCH}. Run install_peers.sh first.")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit("; ".join(compare(args.build / "src/libebb.a", Path(scratch), args.rounds)) or 0)


if __name__ == "__main__":
    main()
