"""Checks that Ebb reads what numpy and safetensors write, and that they read what Ebb writes.

    exchange.py COPY_FILE

COPY_FILE is the program built from copy_file.cc.
"""

import itertools
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch

SHAPES = [(), (1,), (0, 3), (7,), (2, 3), (2, 3, 4)]
WIDENED = {"i1": "i4", "i2": "i4", "u2": "i4", "u4": "i8", "u8": "i8"}
CODES = ["f2", "f4", "f8", "i4", "i8", "u1", "b1", *WIDENED]


def through_ebb(source: Path) -> Path:
    copy = source.with_stem("copy")
    subprocess.run([sys.argv[1], source, copy], check=True, stdout=subprocess.DEVNULL)
    return copy


def check_npy(folder: Path) -> int:
    random = np.random.default_rng(0)
    source = folder / "source.npy"
    cases = list(itertools.product([*CODES, "U"], "<>", "CF", SHAPES))
    for code, byte_order, order, shape in cases:
        if code == "U":
            values = np.asarray(random.choice(["", "a", "Süd", "日本語 🙂"], shape))
            wanted = values
        else:
            values = np.asarray(random.uniform(0 if "u" in code else -120, 120, shape))
            values = np.asarray(values > 0) if code == "b1" else values.astype(code)
            wanted = values.astype(WIDENED.get(code, code))
        dtype = values.dtype.newbyteorder("<" if byte_order == "<" else ">")
        np.save(source, values.astype(dtype, order="C" if order == "C" else "F"))
        copy = np.load(through_ebb(source))
        assert copy.shape == shape and (copy == wanted).all(), (code, byte_order, order, shape)
        assert code == "U" or copy.dtype == wanted.dtype, (code, copy.dtype)
    return len(cases)


def check_safetensors(folder: Path) -> int:
    torch.manual_seed(0)
    kept = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
    kept += [torch.int32, torch.int64, torch.uint8, torch.bool]
    dtypes = {dtype: dtype for dtype in kept}
    dtypes |= dict.fromkeys([torch.int8, torch.int16, torch.uint16], torch.int32)
    dtypes |= dict.fromkeys([torch.uint32, torch.uint64], torch.int64)
    tensors = {
        f'{dtype}/"é"{shape}': (torch.rand(shape) * 100).to(dtype)
        for dtype, shape in itertools.product(dtypes, SHAPES)
    }
    source = folder / "source.safetensors"
    safetensors.torch.save_file(tensors, source, {"note": "Süd\n"})
    copies = safetensors.torch.load_file(through_ebb(source))
    assert copies.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert copies[name].dtype == dtypes[tensor.dtype], name
        assert torch.equal(copies[name], tensor.to(dtypes[tensor.dtype])), name
    with safetensors.safe_open(through_ebb(source), "pt") as file:
        assert file.metadata() == {"note": "Süd\n"}
    return len(tensors)


def check_checkpoint() -> None:
    """Reads one, and works out its checksum as docs/files.md defines it."""
    path = Path(__file__).parent / "data" / "version1.safetensors"
    with safetensors.safe_open(path, "np") as file:
        metadata = file.metadata()
        assert file.get_tensor("steps") == 3
    assert metadata["ebb.format"] == "1"
    stated = metadata["ebb.checksum"]
    blanked = path.read_bytes().replace(stated.encode(), b"00000000", 1)
    assert f"{zlib.crc32(blanked):08x}" == stated


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"{check_npy(Path(folder))} arrays agree with numpy {np.__version__}")
        count = check_safetensors(Path(folder))
        print(f"{count} tensors agree with safetensors {safetensors.__version__}")
    check_checkpoint()


if __name__ == "__main__":
    main()
