"""godali's Transformer in PyTorch: pre-norm, sinusoids, one tied embedding, dropout on embeddings and branches.

Sentences are either padded throughout, or packed everywhere but inside attention.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

PAD, BOS, EOS = 0, 1, 2


class Shape(NamedTuple):
    """A model's size."""

    encoder_layers: int
    decoder_layers: int
    width: int
    feed_forward: int
    heads: int


class Side(NamedTuple):
    """One side of a batch. Its rows are all the cells of the padded grid, or only those that `kept` lists."""

    ids: Tensor
    positions: Tensor
    mask: Tensor  # sentences x length
    kept: Tensor | None

    def grid(self, x: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
        """Split rows into `parts` tensors of sentences x heads x length x head width."""
        if self.kept is not None:
            x = x.new_zeros(self.mask.numel(), x.shape[1]).index_copy_(0, self.kept, x)
        return tuple(x.view(*self.mask.shape, parts, heads, -1).permute(2, 0, 3, 1, 4).unbind(0))

    def rows(self, x: Tensor) -> Tensor:
        """Undo `grid` for one part."""
        x = x.transpose(1, 2).reshape(self.mask.numel(), -1)
        return x if self.kept is None else x.index_select(0, self.kept)


def make_side(sentences: list[list[int]], packed: bool, device: str) -> Side:
    """Lay sentences out for the model."""
    length = max(map(len, sentences))
    grid = torch.tensor([s + [PAD] * (length - len(s)) for s in sentences], device=device)
    ids, positions = grid.flatten(), torch.arange(length, device=device).repeat(len(sentences))
    if not packed:
        return Side(ids, positions, grid != PAD, None)
    kept = (ids != PAD).nonzero().squeeze(1)
    return Side(ids[kept], positions[kept], grid != PAD, kept)


class Layer(nn.Module):
    """Self-attention, cross-attention in a decoder, and the feed-forward block."""

    def __init__(self, shape: Shape, decoder: bool) -> None:
        super().__init__()
        d, self.heads = shape.width, shape.heads
        self.norms = nn.ModuleList(nn.LayerNorm(d) for _ in range(2 + decoder))
        self.qkv, self.out = nn.Linear(d, 3 * d), nn.Linear(d, d)
        if decoder:
            self.query, self.memory, self.cross_out = nn.Linear(d, d), nn.Linear(d, 2 * d), nn.Linear(d, d)
        self.up, self.down, self.drop = (
            nn.Linear(d, shape.feed_forward),
            nn.Linear(shape.feed_forward, d),
            nn.Dropout(0.1),
        )

    def forward(self, x: Tensor, side: Side, source: Side, encoded: Tensor | None) -> Tensor:
        """Run the layer; `encoded` is None in the encoder."""
        attend, mask = functional.scaled_dot_product_attention, source.mask[:, None, None, :]
        q, k, v = side.grid(self.qkv(self.norms[0](x)), 3, self.heads)
        context = attend(q, k, v, attn_mask=mask) if encoded is None else attend(q, k, v, is_causal=True)
        x = x + self.drop(self.out(side.rows(context)))
        if encoded is not None:
            (q,) = side.grid(self.query(self.norms[2](x)), 1, self.heads)
            k, v = source.grid(self.memory(encoded), 2, self.heads)
            x = x + self.drop(self.cross_out(side.rows(attend(q, k, v, attn_mask=mask))))
        return x + self.drop(self.down(self.up(self.norms[1](x)).relu()))


class Transformer(nn.Module):
    """The whole model, up to its label-smoothed loss."""

    def __init__(self, shape: Shape, vocabulary: int) -> None:
        super().__init__()
        d = shape.width
        self.scale, self.embedding, self.drop = math.sqrt(d), nn.Embedding(vocabulary, d), nn.Dropout(0.1)
        nn.init.normal_(self.embedding.weight, std=1 / self.scale)
        angles = torch.arange(1024)[:, None] * 10000 ** (-torch.arange(0, d, 2) / d)
        self.sinusoids = nn.Buffer(torch.cat([angles.sin(), angles.cos()], 1))
        self.encoder = nn.ModuleList(Layer(shape, False) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(Layer(shape, True) for _ in range(shape.decoder_layers))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(d), nn.LayerNorm(d)

    def run(self, layers: nn.ModuleList, side: Side, source: Side, encoded: Tensor | None) -> Tensor:
        """Run a stack, without its last norm."""
        x: Tensor = self.drop(self.embedding(side.ids) * self.scale + self.sinusoids[side.positions])
        for layer in layers:
            x = layer(x, side, source, encoded)
        return x

    def forward(self, source: Side, target: Side, labels: Tensor) -> Tensor:
        """Return the mean loss of a target token."""
        encoded = self.encoder_norm(self.run(self.encoder, source, source, None))
        logits = functional.linear(
            self.decoder_norm(self.run(self.decoder, target, source, encoded)), self.embedding.weight
        )
        return functional.cross_entropy(logits, labels, ignore_index=PAD, label_smoothing=0.1)
