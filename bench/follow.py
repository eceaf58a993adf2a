"""Take PyTorch's training steps from godali's weights, on godali's batches, and print each step's loss as JSON.

`go test ./gonmt -run FollowsPyTorch -pytorch -v` writes the folder that this reads, and compares the losses.
"""

import json
import re
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from harness.peers.training import build, zip_sides
from harness.peers.transformer import make_side

Weights = dict[str, Tensor]
LAYER_NAMES = {
    "self.in": "qkv",
    "self.out": "out",
    "self.norm": "norms.0",
    "feed_forward.in": "up",
    "feed_forward.out": "down",
    "feed_forward.norm": "norms.1",
    "cross.in": "query",
    "cross.memory": "memory",
    "cross.out": "cross_out",
    "cross.norm": "norms.2",
    "coder.norm": "coder_norm",
}


def transformer_weights(ours: Weights) -> Weights:
    """Rename godali's tensors for PyTorch's Transformer."""
    pattern = "|".join(map(re.escape, LAYER_NAMES))
    return {re.sub(pattern, lambda found: LAYER_NAMES[found[0]], name): x for name, x in ours.items()}


def recurrent_weights(ours: Weights, encoder_layers: int, decoder_layers: int) -> Weights:
    """Rename and join godali's tensors for PyTorch's LSTM."""
    theirs = {name: ours[name] for name in ("embedding.weight", "output.weight", "output.bias")}
    theirs["source_embedding.weight"] = ours.get("source_embedding.weight", ours["embedding.weight"])
    theirs["query.weight"] = ours["decoder.attention.query.weight"]
    theirs["score.weight"] = ours["decoder.attention.score"][None]
    for name, prefix in {"keys": "attention.memory", "inputs": "0.in", "readout": "readout"}.items():
        theirs |= {f"{name}.{part}": ours[f"decoder.{prefix}.{part}"] for part in ("weight", "bias")}
    for i, direction in enumerate(("forward", "backward")):
        for k in range(encoder_layers):
            for name, part in {"weight_ih": "in.weight", "bias_ih": "in.bias", "weight_hh": "recurrent.weight"}.items():
                theirs[f"encoders.{i}.{name}_l{k}"] = ours[f"encoder.{direction}.{k}.{part}"]
    for k in range(decoder_layers):
        below = ours[f"decoder.{k}.{'in' if k else 'context'}.weight"]
        theirs[f"decoder.{k}.weight"] = torch.cat([below, ours[f"decoder.{k}.recurrent.weight"]], 1)
        if k:
            theirs[f"decoder.{k}.bias"] = ours[f"decoder.{k}.in.bias"]
    return theirs


def main() -> None:
    """Train in fp32 without dropout, on one thread."""
    torch.set_num_threads(1)
    folder = Path(sys.argv[1])
    job = json.loads((folder / "job.json").read_text())
    recipe, weights = job["recipe"], load_file(folder / "model.safetensors")
    model, shape = build(recipe), recipe["shape"]
    if shape.get("recurrent"):
        weights = recurrent_weights(weights, shape["encoder_layers"], shape["decoder_layers"])
    else:
        weights = transformer_weights(weights)
        model.eval()  # its dropout is fixed
    missing, unused = model.load_state_dict(weights, strict=False)
    assert not unused and all("bias_hh" in name or name == "sinusoids" for name in missing), (missing, unused)
    betas = (0.9, recipe.get("beta2", 0.98))
    optimiser = torch.optim.Adam(model.parameters(), recipe["rate"], betas, 1e-9, recipe.get("l2", 0), fused=True)
    losses = []
    for batch in job["batches"]:
        source, target, labels = (make_side(side, True, "cpu") for side in zip_sides(batch))
        loss = model(source, target, labels.ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"])
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
    print(json.dumps(losses))


if __name__ == "__main__":
    main()
