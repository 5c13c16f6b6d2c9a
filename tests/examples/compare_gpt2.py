"""Holds finetune_gpt2 to Hugging Face's transformers, which it needs, with torch.

    compare_gpt2.py PROGRAM MODEL_FOLDER TEXT [FLAG...]

The tokens must be equal, the logits before training within 1e-3, and the held-out loss the same
before and after, as transformers computes it from the saved model. That loss must have fallen.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file
from transformers import GPT2LMHeadModel, GPT2Tokenizer


def held_out_loss(folder: str, passages: torch.Tensor) -> float:
    model = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()
    losses = [
        float(torch.nn.functional.cross_entropy(model(row[None, :-1]).logits[0], row[1:]))
        for row in passages.long()
    ]
    return sum(losses) / len(losses)


def compare(program: str, folder: str, text: str, flags: list[str], scratch: str) -> None:
    file, tuned = f"{scratch}/logits.safetensors", f"{scratch}/tuned"
    command = [program, text, "--model", folder, "--logits", file, "--save", tuned, *flags]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    print(output.decode(errors="replace"))
    ebb = load_file(file)

    content = Path(text).read_bytes().decode("utf-8-sig").replace("\r\n", "\n")
    tokens = GPT2Tokenizer.from_pretrained(folder).encode(content, verbose=False)
    assert ebb["tokens"].tolist() == tokens, "the tokens differ"
    print(f"all {len(tokens)} tokens are equal")

    first = torch.tensor([tokens[: ebb["logits"].shape[1]]])
    logits = GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32).eval()(first).logits
    gap = float((ebb["logits"] - logits).abs().max())
    print(f"{logits.numel()} logits, of up to {logits.abs().max():.0f}, are within {gap:.1e}")
    assert gap < 1e-3

    printed = [float(loss) for loss in re.findall(rb"held-out loss (\S+)", output)]
    before, after = (held_out_loss(model, ebb["held_out"]) for model in (folder, tuned))
    print(f"for transformers, the held-out loss goes from {before:.4f} to {after:.4f}")
    assert abs(printed[0] - before) < 1e-3 and abs(printed[-1] - after) < 1e-3
    assert after < before


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        compare(sys.argv[1], sys.argv[2], sys.argv[3], sys.argv[4:], scratch)


if __name__ == "__main__":
    main()
