"""Times one workload in one peer and prints one line of JSON.

python peers.py jax mlp [--scale N] [--threads N] [--seconds S]
"""

import argparse
import importlib
import json
import os
import resource
import statistics
import time

from workloads import WORKLOADS

PEERS = ("tensorflow", "tensorflow-xla", "torch", "torch-compile", "torch-graph", "jax")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the batch size")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=2.0)
    args = parser.parse_args()

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    library, _, variant = args.peer.partition("-")
    if variant == "xla":
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    peer = importlib.import_module(f"peer_{library}")
    workload = WORKLOADS[args.workload](args.scale)

    start = time.perf_counter()
    step = peer.prepare(workload, variant, args.threads)
    losses = [float(step())]
    first_step = time.perf_counter() - start
    losses += [float(step()) for _ in range(9)]

    def block(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            loss = step()
        float(loss)  # waits for asynchronous peers
        return (time.perf_counter() - start) / steps

    steps = max(1, int(args.seconds / 20 / block(3)))
    times = [block(steps) for _ in range(20)]
    result = {
        "peer": args.peer,
        "workload": args.workload,
        "scale": args.scale,
        "threads": args.threads,
        "step_us": round(statistics.median(times) * 1e6, 2),
        "first_step_ms": round(first_step * 1e3, 1),
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "loss_1": losses[0],
        "loss_10": losses[9],
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
