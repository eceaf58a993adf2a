"""Training beside PyTorch: the same model, subwords, corpus, batch size, optimiser, clipping and dropout."""

import json
from dataclasses import replace
from functools import partial

from harness import corpora
from harness.bench import KEEP_MEMORY, Bench, flags
from harness.contest import Contest, Entrants, Result
from harness.corpora import GENERAL, ZH_EN
from harness.row import row
from harness.rows.models import BASE, LSTM, ODD, SMALL, TRANSFORMER, Shape, sized, subwords, token_operations

PEER_SECONDS = 10  # after which PyTorch takes no further step
LAYOUTS = "packed", "padded"


def train(
    b: Bench,
    shape: Shape,
    batch: int,
    steps: int,
    name: str = GENERAL,
    layouts: tuple[str, ...] = LAYOUTS,
    warmup: int = 2,
    muon: bool = False,
) -> Contest:
    """Take steps of that many target tokens, or with 0 of the preset's sentences. Lines are doubled for a card.

    godali is timed over its whole loop after the first step, and PyTorch after its warm-up.
    """
    shape, steps, batch = sized(b, shape), b.size(steps, 3), min(batch, 200) if b.smoke else batch
    corpus = corpora.pairs(b, name, b.size(58_000, 300), joined=1 if b.device == "cpu" else 2)
    pieces = subwords(b, corpus, shape["vocab_size"])
    sources, targets = (len((pieces / side).read_bytes().split()) + corpus.lines for side in "01")
    settings = {name: value for name, value in shape.items() if name != "vocab_size"}
    settings |= {"langs": corpus.langs, "train": corpus.prefix, "subwords": pieces / "tokenizer.json"}
    settings |= {"train_tokens": (1 + steps) * (batch or 64 * targets // corpus.lines), "max_length": 128}
    settings |= ({"batch_tokens": batch} if batch else {}) | ({"dropout": 0.1} if shape["preset"] == "small" else {})
    recipes = pieces / "-".join(map(str, [*shape.values(), batch]))

    def ours(optimizer: str) -> Result:
        more = [f"--optimizer={optimizer}", "--log=log", "--out=model", "--json", *b.placement]
        run = b.once().godali("train", *flags(**settings), *more)
        summary = json.loads(run.output.read_text())
        recipes.write_text(json.dumps(summary["recipe"]))
        events = map(json.loads, corpora.read(run.folder / "log"))
        first, *_, last = (event for event in events if event["event"] == "step")
        seconds = (last["elapsed"] - first["elapsed"]) / (last["tokens"] - first["tokens"])
        for_source, for_target = token_operations(run.folder / "model")
        result = replace(
            run, call=run.process.like(seconds), note=f"{summary['precision']}, {summary['products']} products"
        )
        ceiling = "bf16" if summary["precision"] == "bf16" else "fp32"
        return result.against(ceiling, 3 * (for_source * sources / targets + for_target))

    def peer(layout: str) -> Result:
        if not recipes.exists():
            ours("adam")
        precision = "bf16" if b.device != "cpu" or b.has("avx512_bf16") else "fp32"
        job = {"paths": [pieces / side for side in "01"], "recipe": json.loads(recipes.read_text()), "layout": layout}
        job |= {"device": b.device, "precision": precision, "steps": steps, "warmup": b.size(warmup)}
        run = b.python("training.train", KEEP_MEMORY, limit=PEER_SECONDS, **job)
        return replace(run, call=run.call.times(1 / run.value), note=precision)

    ways: Entrants = {"command": partial(ours, "adam")}
    if muon:
        ways["command, Muon"] = partial(ours, "muon")
    return Contest(1, "tokens", ways, {f"PyTorch, {layout}": partial(peer, layout) for layout in layouts}, lambda _: "")


ON_A_CARD = {"shape": BASE, "batch": 25_000, "steps": 200, "warmup": 45}
ROWS = [
    row("train/small", train, shape=SMALL, batch=2500, steps=20, muon=True),
    row("train/small", train, shape=SMALL, batch=2500, steps=8, layouts=("packed",)).one_thread(),
    row("train/small", train, shape=SMALL, batch=2500, steps=10, layouts=("packed",)).only_avx2(),
    row("train/odd-zh-en", train, shape=ODD, batch=1777, steps=12, name=ZH_EN),
    row("train/transformer", train, shape=TRANSFORMER, batch=8096, steps=3, layouts=("packed",), warmup=1),
    row("train/lstm", train, shape=LSTM, batch=0, steps=16),
    row("train/kyoto", train, shape=LSTM | {"preset": "kyoto", "ensemble": "false"}, batch=0, steps=8).on_request(),
    row("card/train", train, **ON_A_CARD).on_request(),
    row("card/lstm", train, shape=LSTM, batch=0, steps=200, warmup=10).on_request(),
    row("card/compile", train, layouts=("compiled",), **ON_A_CARD).on_request(),
]
