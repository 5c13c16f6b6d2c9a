"""Times the first run that fetches, in TensorFlow's Session and in Ebb, in turns on one core.

python time_models.py REPLAY CASE.pb...
"""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

import cases
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions


def compare(replay: Path, path: Path, rounds: int, calls: int) -> tuple[float, float]:
    """The median milliseconds of a call in TensorFlow and in Ebb."""
    graph, runs = cases.load(path)
    session = tf.Session(graph=graph, config=cases.ONE_THREAD)
    for run in runs:
        options = CallableOptions(
            feed=cases.names(run, "feeds"),
            fetch=cases.names(run, "fetches"),
            target=cases.names(run, "targets"),
        )
        call, values = session._make_callable_from_options(options), cases.arrays(run, "values")
        call(*values)
        if options.fetch:
            break

    theirs: list[float] = []
    ours: list[float] = []
    for _ in range(rounds):
        for _ in range(calls):
            start = time.perf_counter()
            call(*values)
            theirs.append((time.perf_counter() - start) * 1e3)
        command = [str(replay), "--time", str(calls), str(path)]
        ours += map(float, subprocess.check_output(command, text=True).split())
    return statistics.median(theirs), statistics.median(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replay", type=Path, help="build/tests/graph_def/graph_def_replay")
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=20, help="in each round")
    args = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    for path in args.cases:
        theirs, ours = compare(args.replay, path, args.rounds, args.calls)
        print(f"{path.stem}: TensorFlow {theirs:.2f} ms, Ebb {ours:.2f} ms, {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
