"""godali's recurrent model in PyTorch.

The encoder is two fused nn.LSTM stacks. The decoder's attention feeds its next step, so it is a loop, from which
the products with the embeddings and the readout are hoisted.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.peers.transformer import PAD, Side


def id_grid(side: Side) -> Tensor:
    """Return a side's ids as sentences x length."""
    ids = side.ids if side.kept is None else side.ids.new_zeros(side.mask.numel()).index_copy_(0, side.kept, side.ids)
    return ids.view(side.mask.shape)


class Recurrent(nn.Module):
    """The whole model, up to its loss. `shape` is as in a godali model's config.json."""

    def __init__(self, shape: dict[str, Any], vocabulary: int, dropout: float, smoothing: float) -> None:
        super().__init__()
        e, d, half, layers = shape["embedding"], shape["width"], shape["encoder_width"], shape["encoder_layers"]
        self.smoothing, self.maxout, self.drop = smoothing, shape.get("maxout", False), nn.Dropout(dropout)
        self.embedding = nn.Embedding(vocabulary, e)
        self.source_embedding = nn.Embedding(vocabulary, e) if shape.get("separate_vocabularies") else self.embedding
        self.encoders = nn.ModuleList(nn.LSTM(e, half, layers, batch_first=True, dropout=dropout) for _ in range(2))
        for name, bias in self.encoders.named_parameters():
            if "bias_hh" in name:  # one bias is enough
                bias.requires_grad_(False).zero_()
        self.keys = nn.Linear(2 * half, shape["attention"])
        self.query, self.score = nn.Linear(d, shape["attention"], False), nn.Linear(shape["attention"], 1, False)
        self.inputs = nn.Linear(e, 4 * d)
        # A layer takes the context, or the layer below, beside its own last state.
        self.decoder = nn.ModuleList(
            nn.Linear((d if k else 2 * half) + d, 4 * d, bias=k > 0) for k in range(shape["decoder_layers"])
        )
        self.readout = nn.Linear(d + 2 * half + e, shape["readout"] * (1 + self.maxout))
        self.output = nn.Linear(shape["readout"], vocabulary)

    def encode(self, source: Side) -> Tensor:
        """Return the memory, as sentences x length x width."""
        ids, steps = id_grid(source), torch.arange(source.mask.shape[1], device=source.mask.device)
        mirror = torch.where(source.mask, source.mask.sum(1, keepdim=True) - 1 - steps, steps)
        embedded = self.source_embedding(torch.stack([ids, ids.gather(1, mirror)]))
        forward, backward = (stack(x)[0] for stack, x in zip(self.encoders, embedded, strict=True))
        return self.drop(torch.cat([forward, backward.gather(1, mirror[..., None].expand_as(backward))], 2))

    def forward(self, source: Side, target: Side, labels: Tensor) -> Tensor:
        """Return the mean loss of a target token."""
        memory, embedded = self.encode(source), self.embedding(id_grid(target))
        keys, padding = self.keys(memory), ~source.mask
        memory = memory.to(keys.dtype)
        zeros = keys.new_zeros(len(keys), self.query.in_features)
        hidden, cells, steps = [zeros] * len(self.decoder), [zeros] * len(self.decoder), []
        for inputs in self.inputs(embedded).unbind(1):
            scores = self.score((keys + self.query(hidden[-1])[:, None]).tanh_()).squeeze(2)
            x = context = torch.bmm(scores.masked_fill(padding, -torch.inf).softmax(1)[:, None], memory).squeeze(1)
            for k, layer in enumerate(self.decoder):
                gates = layer(torch.cat([x, hidden[k]], 1))
                i, f, g, o = (gates if k else gates + inputs).chunk(4, 1)
                cells[k] = torch.addcmul(f.sigmoid() * cells[k], i.sigmoid(), g.tanh())
                hidden[k] = o.sigmoid() * cells[k].tanh()
                x = self.drop(hidden[k])
            steps.append(torch.cat([x, context], 1))
        features = torch.cat([torch.stack(steps, 1), embedded.to(keys.dtype)], 2).flatten(0, 1)
        y = self.readout(features if target.kept is None else features.index_select(0, target.kept))
        logits = self.output(y.unflatten(1, (-1, 2)).amax(2) if self.maxout else y)
        return functional.cross_entropy(logits, labels, ignore_index=PAD, label_smoothing=self.smoothing)
