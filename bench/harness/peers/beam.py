"""Beam search in PyTorch, with every advantage: one batch, a cache of keys and values, and no wait for the device.

The weights are random and each translation runs to its length cap, so nothing keeps track of ended hypotheses.
"""

import math
import random

import torch
from torch import Tensor
from torch.nn import functional

from harness.clock import Timed, fastest
from harness.peers.transformer import BOS, EOS, Layer, Shape, Side, Transformer, make_side

attend = functional.scaled_dot_product_attention


def random_sources(count: int, vocabulary: int) -> list[list[int]]:
    """Draw sentences as `godali bench decode` does, and put the longest first."""
    draw = random.Random(1)
    lengths = [22 * math.exp(0.5 * draw.gauss()) * draw.uniform(0.9, 1.1) for _ in range(count)]
    sources = [[draw.randrange(EOS + 1, vocabulary) for _ in range(min(max(round(n), 2), 128))] for n in lengths]
    return sorted(sources, key=len, reverse=True)


class CachedLayer:
    """A decoder layer that takes one token at a time. The hypotheses of a sentence share its source's keys."""

    def __init__(self, layer: Layer, source: Side, encoded: Tensor) -> None:
        self.layer, self.mask = layer, source.mask[:, None, None, :]
        self.keys, self.values = (x.contiguous() for x in source.grid(layer.memory(encoded), 2, layer.heads))
        self.past = encoded.new_empty(len(self.mask), 2, layer.heads, 0, encoded.shape[1] // layer.heads)

    def step(self, x: Tensor, parents: Tensor, live: int) -> Tensor:
        """Run rows that continue those rows of the step before, for the first sentences."""
        layer, heads = self.layer, self.layer.heads
        new = layer.qkv(layer.norms[0](x)).view(len(x), 3, heads, 1, -1)
        self.past = torch.cat([self.past.index_select(0, parents), new[:, 1:]], 3)
        x = x + layer.out(attend(new[:, 0], self.past[:, 0], self.past[:, 1]).view_as(x))
        q = layer.query(layer.norms[2](x)).view(live, len(x) // live, heads, -1).transpose(1, 2)
        context = attend(q, self.keys[:live], self.values[:live], attn_mask=self.mask[:live])
        x = x + layer.cross_out(context.transpose(1, 2).reshape_as(x))
        return x + layer.down(layer.up(layer.norms[1](x)).relu_())


def search(model: Transformer, source: Side, caps: list[int], beam: int) -> int:
    """Bring each step's tokens and parents to the host, and count the tokens of the best translations."""
    encoded = model.encoder_norm(model.run(model.encoder, source, source, None))
    layers = [CachedLayer(layer, source, encoded) for layer in model.decoder]
    parents = rows = torch.arange(len(caps), device=encoded.device)
    tokens, scores, steps = torch.full_like(rows, BOS), torch.zeros(len(caps), device=rows.device), []
    for position in range(caps[0]):
        live, width = sum(cap > position for cap in caps), beam if position else 1
        x = model.embedding(tokens[: live * width]) * model.scale + model.sinusoids[position]
        for layer in layers:
            x = layer.step(x, parents[: live * width], live)
        logits = functional.linear(model.decoder_norm(x), model.embedding.weight)
        best = logits.log_softmax(1, dtype=torch.float32).topk(beam)
        kept = (best.values + scores[: live * width, None]).view(live, -1).topk(beam)
        tokens, scores = best.indices.view(live, -1).gather(1, kept.indices).flatten(), kept.values.flatten()
        parents = (kept.indices // beam + rows[:live, None] * width).flatten()
        steps += [tokens, parents]
    return len(torch.cat(steps).cpu()) // (2 * beam)


def translate(shape: dict[str, int], vocabulary: int, sentences: int, beam: int, device: str) -> Timed:
    """Time the search in bf16, and give its target tokens."""
    model = Transformer(Shape(**shape), vocabulary).to(device, torch.bfloat16).eval()
    sources = random_sources(sentences, vocabulary)
    source, caps = make_side(sources, True, device), [int(1.5 * len(s) + 10) for s in sources]
    with torch.inference_mode():
        search(model, source, caps, beam)
        return fastest(lambda: search(model, source, caps, beam))
