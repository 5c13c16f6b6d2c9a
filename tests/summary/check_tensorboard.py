"""Has TensorBoard read what Ebb writes, with each of its two Python readers.

check_tensorboard.py WRITE_EVENTS_PROGRAM
"""

import subprocess
import sys
import tempfile

from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.util import tensor_util

# The resumed run replaces steps 5 to 7.
LOSSES = [(0, 8), (1, 7), (2, 6), (3, 5), (4, 4), (5, 0.5), (6, 0)]


def check_as_scripts_read(folder: str) -> None:
    run = event_accumulator.EventAccumulator(folder, {event_accumulator.HISTOGRAMS: 0}).Reload()
    assert [(event.step, event.value) for event in run.Scalars("train/loss")] == LOSSES
    assert run.Scalars("diverged/not_finite")[0].value == 2
    found = run.Histograms("weights")[0].histogram_value
    assert (found.min, found.max, found.num, found.sum, found.sum_squares) == (-2, 6, 6, 10, 66)


def check_as_dashboards_read(folder: str) -> None:
    run = plugin_event_accumulator.EventAccumulator(folder).Reload()

    def series(tag: str, plugin: str) -> list[tuple[int, object]]:
        assert run.SummaryMetadata(tag).plugin_data.plugin_name == plugin
        events = run.Tensors(tag)
        return [(e.step, tensor_util.make_ndarray(e.tensor_proto).tolist()) for e in events]

    assert series("train/loss", "scalars") == LOSSES
    buckets = [[-2, 0, 1], [0, 2, 3], [2, 4, 0], [4, 6, 2]]  # Left edge, right edge and count.
    assert series("weights", "histograms") == [(0, buckets)]
    assert series("constant", "histograms") == [(0, [[3, 3, 2]])]
    assert series("diverged", "histograms") == [(0, [])]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], folder], check=True)
        check_as_scripts_read(folder)
        check_as_dashboards_read(folder)
    print("TensorBoard reads every value as it was written.")


if __name__ == "__main__":
    main()
