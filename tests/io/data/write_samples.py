"""Writes this folder's samples with numpy and PyTorch.

version1.safetensors is not among them: Ebb wrote it, and it must never change.
"""

from collections import OrderedDict
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

HERE = Path(__file__).parent


def record_arrays() -> None:
    matrix = np.array([[1, 2, 3], [4, 5, 6]], "f4")
    np.save(HERE / "plain.npy", matrix)
    np.save(HERE / "fortran.npy", np.asfortranarray(matrix))
    np.save(HERE / "big_endian.npy", matrix.astype(">f4"))
    np.save(HERE / "text.npy", np.array(["Süd", "", "日本"]))


def record_network() -> None:
    """A network whose layers differ in precision, and what it gives for one input."""
    torch.manual_seed(0)
    layers = OrderedDict(
        conv=torch.nn.Conv2d(2, 3, (2, 3)).half(),
        flatten=torch.nn.Flatten(),
        head=torch.nn.Linear(3, 4).bfloat16(),
    )
    network = torch.nn.Sequential(layers)
    stored = network.state_dict() | {"epoch": torch.tensor(12)}
    safetensors.torch.save_file(stored, HERE / "pytorch.safetensors", {"format": "pt"})
    x = torch.randn(5, 2, 2, 3)
    np.save(HERE / "pytorch_input.npy", x.permute(0, 2, 3, 1).contiguous().numpy())
    np.save(HERE / "pytorch_output.npy", network.float()(x).detach().numpy())


if __name__ == "__main__":
    record_arrays()
    record_network()
