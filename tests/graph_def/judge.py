"""Runs cases in TensorFlow, and prints those in which it disagrees.

python judge.py FOLDER...
"""

import argparse
import collections
import re
import sys
from pathlib import Path
from typing import Any

import cases
import numpy as np
import tensorflow.compat.v1 as tf

# How TensorFlow says that it has no CPU kernel for these dtypes or attributes.
NO_KERNEL = re.compile(
    "No OpKernel was registered|No registered '.*' OpKernel|only supports? NHWC|"
    "do(es)? not (yet )?support|not (yet )?supported|[Oo]nly supports"
)


def matches(got: Any, wanted: Any, rtol: float, atol: float) -> bool:
    got = np.asarray(got, object if wanted.dtype == object else None)
    if got.dtype != wanted.dtype or got.shape != wanted.shape:
        return False
    if wanted.dtype.kind == "f":
        return bool(np.allclose(got, wanted, rtol, atol, equal_nan=True))
    return bool(np.array_equal(got, wanted))


def verdict(path: Path) -> tuple[str, str]:
    try:
        graph, runs = cases.load(path)
        with tf.Session(graph=graph, config=cases.ONE_THREAD) as session:
            for run in runs:
                feeds = zip(cases.names(run, "feeds"), cases.arrays(run, "values"), strict=True)
                fetches = cases.names(run, "fetches")
                results = session.run([fetches, cases.names(run, "targets")], dict(feeds))[0]
                expected = cases.arrays(run, "results")
                for name, got, wanted in zip(fetches, results, expected, strict=True):
                    if not matches(got, wanted, run.attr["rtol"].f, run.attr["atol"].f):
                        return "differs", f"{name} is {got!r}, not {wanted!r}"
    except tf.errors.OpError as error:
        text = re.sub(r"(?s)^.*Node: '[^']*'\n", "", error.message)
        lacking = isinstance(error, tf.errors.UnimplementedError) or NO_KERNEL.search(text)
        return "has no kernel" if lacking else "fails", text
    except ValueError as error:
        return "is refused", str(error)
    return "agrees", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    counts: collections.Counter[str] = collections.Counter()
    for path in sorted(p for folder in parser.parse_args().folders for p in folder.glob("*.pb")):
        outcome, detail = verdict(path)
        counts[outcome] += 1
        if detail:
            print(f"{path.stem} {outcome}: {' '.join(detail.split())[:300]}", flush=True)
    print(", ".join(f"{outcome}: {count}" for outcome, count in counts.most_common()))
    sys.exit(not counts or bool(counts.keys() - {"agrees", "has no kernel"}))


if __name__ == "__main__":
    main()
