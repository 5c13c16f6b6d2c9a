"""Times small eager ops in Ebb and in libtorch, taking turns, then watches Ebb's memory.

    python3 compare_eager.py BENCH_EAGER [--rounds N]

BENCH_EAGER is eager.cc, built. Exits 1 if a result differs, if an op is not faster than in every
mode of libtorch, or if the heap grows.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from compare import PEERS

HERE = Path(__file__).parent
MODES = ("inference", "plain", "grad")
MOST_GROWTH = 4096  # Bytes, from step 1,000 to step 100,000.


def build_peer(folder: Path) -> Path:
    program, torch = folder / "peer_libtorch", PEERS / "torch"
    sources = [HERE / "peer_libtorch.cc", HERE / "eager_timing.h"]
    if not (torch / "include/ATen").is_dir():
        sys.exit(f"There is no libtorch in {torch}. Run install_peers.sh first.")
    if not program.exists() or any(s.stat().st_mtime > program.stat().st_mtime for s in sources):
        flags = ["-std=c++20", "-O3", "-DNDEBUG", f"-isystem{torch}/include"]
        libraries = [f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"]
        command = [os.environ.get("CXX", "c++"), *flags, str(sources[0]), "-o", str(program)]
        subprocess.run([*command, *libraries], check=True)
    return program


def rows_of(program: Path, mode: str) -> list[list[str]]:
    core = str(min(os.sched_getaffinity(0)))
    text = subprocess.check_output(["taskset", "-c", core, str(program), mode], text=True)
    return [line.split() for line in text.splitlines()]


def compare_ops(bench: Path, rounds: int) -> list[str]:
    """Prints a row for each op. Returns what falls short."""
    peer = build_peer(bench.parent)
    runs = {"ebb": (bench, "ops")} | {mode: (peer, mode) for mode in MODES}
    times: dict[str, dict[str, float]] = {}
    digests: dict[str, list[float]] = {}
    for _ in range(rounds):
        for who, run in runs.items():
            for op, time, digest in rows_of(*run):
                best = times.setdefault(op, {})
                best[who] = min(float(time), best.get(who, float("inf")))
                digests.setdefault(op, []).append(float(digest))

    faults = []
    print(f"{'ns':14}", *(f"{who:>10}" for who in runs), "  speed-up over the fastest")
    for op, best in times.items():
        speedup = min(time for who, time in best.items() if who != "ebb") / best["ebb"]
        cells = (f"{best[who]:10.0f}" if who in best else " " * 10 for who in runs)
        print(f"{op:14}", *cells, f"{speedup:7.2f}x", flush=True)
        faults += [f"{op} is slower"] if speedup <= 1 else []
        agree = all(abs(digest / digests[op][0] - 1) < 5e-4 for digest in digests[op])
        faults += [] if agree else [f"{op} differs"]
    return faults


def watch_memory(bench: Path) -> list[str]:
    rows = [[int(word) for word in row] for row in rows_of(bench, "memory")[1:]]
    for steps, heap, resident in rows:
        peak = f"{resident / 2**20:.1f} MiB"
        print(f"after {steps:7,} steps: heap {heap:,} bytes, peak resident {peak}")
    return ["the heap grows"] if rows[-1][1] - rows[0][1] > MOST_GROWTH else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    bench = args.bench.resolve()
    sys.exit("; ".join(compare_ops(bench, args.rounds) + watch_memory(bench)) or 0)


if __name__ == "__main__":
    main()
