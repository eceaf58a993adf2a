"""Translating, loading and exporting beside CTranslate2: the same weights, sentences, beam, batch and length cap."""

import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import corpora
from harness.bench import KEEP_MEMORY, Bench, Settings, flags
from harness.clock import Timing
from harness.contest import RUN, Contest, Entrants, Failed, Result
from harness.corpora import DEV, GENERAL, ZH_EN, megabytes
from harness.generate import write
from harness.peers.translating import round_to_int8
from harness.row import row
from harness.rows.files import reading
from harness.rows.models import BASE, ODD, SMALL, TRANSFORMER, Shape, sized, token_operations

TRAINING_TOKENS = 800_000  # of the model that is not given
FORCED_LENGTHS = 28, 20, 36, 12
# Each is kept if it is faster than the best so far.
PEER_SETTINGS = (
    {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
    {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "0", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "0"},
    {"CT2_USE_MKL": "0"},
    KEEP_MEMORY,
    {"CT2_FORCE_CPU_ISA": "AVX512"},
)


def model_of(b: Bench, shape: Shape | None, name: str = GENERAL) -> Path:
    """Return the trained model, or for a shape one that has taken a single step."""
    if b.model and not shape:
        return b.model
    corpus = corpora.pairs(b, name, b.size(58_000 if shape else 290_000, 300))
    budget = {"train_tokens": 64, "batch_tokens": 128} if shape else {"train_tokens": b.size(TRAINING_TOKENS)}
    settings = flags(**sized(b, shape or SMALL), **budget, langs=corpus.langs, train=corpus.prefix)
    key = "-".join(map(str, [name, *(shape or {}).values()]))
    return b.made(f"model-{key}", lambda to: b.once().godali("train", *settings, f"--out={to}/model")) / "model"


def exported(b: Bench, model: Path, precision: str) -> Path:
    """Return the model in CTranslate2's format."""
    command, name = ["export", model, "--format=ctranslate2"], f"{model.parent.name}-ctranslate2"
    full = b.made(name, lambda to: b.once().godali(*command, f"--out={to}/model")) / "model"
    return b.made(f"{name}-int8", partial(round_to_int8, full)) if precision == "int8" else full


def choose(pieces: list[str], longest: int, count: int, forced: bool) -> list[int]:
    """Number the lines to translate: those that neither side would split, or if forced equally many of four lengths."""
    by_length = defaultdict(list)
    for i, line in enumerate(pieces):
        by_length[len(line.encode().split()) + 1].append(i)
    if not forced:
        return sorted(i for length, some in by_length.items() if 1 < length <= longest for i in some)[:count]
    lengths = [min(by_length, key=lambda length: abs(length - wanted)) for wanted in FORCED_LENGTHS]
    return [i for length in lengths for i in (by_length[length] * count)[: max(count // 4, 1)]]


def tuned(b: Bench, sample: Path, job: dict[str, object]) -> Result:
    """Choose CTranslate2's back end, packing, allocator, instructions and division of threads on a sample."""
    # A single sentence is a matter of latency, which sentences side by side do not help; fewer threads may.
    layout, divided = [1, b.threads], [b.threads if job["batch"] != 1 else 1, 1]
    settings: Settings = {}

    def run(bench: Bench, layout: list[int], settings: Settings, **changes: object) -> Result:
        return bench.python("translating.translate", settings, layout=layout, **job | changes)

    trials: list[tuple[list[int], Settings]] = [(divided, {})] * (b.threads > 1)
    trials += [([], more) for more in PEER_SETTINGS[: 5 if b.has("avx512f") else 4]]
    quick = replace(b, whole=False, patience=b.patience / 4)
    best = run(quick, layout, settings, path=sample).call
    for other, more in trials[-1:] if b.smoke else trials:
        try:
            timing = run(quick, other or layout, settings | more, path=sample).call
        except Failed:  # it cannot work that way here
            continue
        if timing < best:
            best, layout, settings = timing, other or layout, settings | more
    note = " ".join(["{}x{}".format(*layout), *(f"{k}={v}" for k, v in settings.items() if "EXPERIMENTAL" not in k)])
    return replace(run(b, layout, settings), note=note)


def translate(
    b: Bench,
    precision: str = "int8",
    lines: int = 1000,
    batch: int = 32,
    beam: int = 5,
    shape: Shape | None = None,
    name: str = GENERAL,
    cold: bool = False,
) -> Contest:
    """Translate raw text. With a shape, the model is untrained and each output is as long as its source.

    The command's time includes its start-up. If cold, so does the peer's, less Python's.
    """
    model, forced = model_of(b, shape, name), shape is not None
    dev = corpora.pairs(b, DEV.replace("de-en", name[:5]), 2000)
    pieces = corpora.read(b.once().godali("bpe", "apply", model, stdin=dev.sides[0]).output)
    longest = json.loads((model / "config.json").read_text())["max_length"]
    chosen = choose(pieces, longest, b.size(lines, 8), forced)
    texts = dict(zip(("source", "reference", "pieces"), [*map(corpora.read, dev.sides), pieces], strict=True))
    texts = {part: [text[i] for i in chosen] for part, text in texts.items()}
    texts["sample"] = texts["pieces"][: max(b.threads * batch, 2 if forced else 24)]
    folder = b.texts(f"{model.parent.name}-{lines}-{batch}", **texts)
    cap, tokens = 1 if forced else 2, sum(len(line.split()) + 1 for line in texts["pieces"])
    for_source, for_target = token_operations(model)

    def bounded(result: Result, precision: str) -> Result:
        return result.against(precision, tokens * (for_source + beam * for_target)) if batch > 1 else result

    def command(precision: str) -> Result:
        search = flags(precision=precision, beam=beam, batch_sentences=batch, length_cap=cap)
        run = b.godali("translate", model, *search, *b.placement, stdin=folder / "source")
        return bounded(replace(run, value=corpora.read(run.output)), precision)

    def call() -> Result:
        search = {"beam": beam, "batch": batch, "lengthcap": cap}
        run = b.api("translate", paths=[folder / "source"], model=model, precision=precision, search=search)
        return bounded(run, precision)

    def peer() -> Result:
        job = {"folder": exported(b, model, precision), "precision": precision.replace("fp", "float"), "cold": cold}
        job |= {"path": folder / "pieces", "beam": beam, "batch": batch, "cap": cap, "forced": forced}
        run = tuned(b, folder / ("pieces" if cold else "sample"), job)
        write(run.folder / "pieces", run.value)
        return replace(
            run, value=corpora.read(b.once().godali("bpe", "undo", model, stdin=run.folder / "pieces").output)
        )

    def judge(result: Result) -> str:
        write(result.folder / "text", result.value)
        if forced or cold:
            return ""
        return f"BLEU {b.ask('score', folder / 'reference', stdin=result.folder / 'text')['bleu']:.2f}"

    ways: Entrants = {"command": partial(command, precision)} | ({} if cold else {"API": call})
    if precision == "fp32" and b.has("avx512_bf16"):  # CTranslate2 has no bf16 on a CPU
        ways["command, bf16"] = partial(command, "bf16")
    return Contest(*((1, RUN) if cold else (len(chosen), "lines")), ways, {"CTranslate2": peer}, judge)


def decode(b: Bench, beam: int) -> Contest:
    """Search with random weights, as `godali bench decode` does. The row needs only the command and PyTorch."""
    shape = sized(b, BASE)

    def ours() -> Result:
        report = b.ask("bench", "decode", f"--preset={'tiny' if b.smoke else 'base'}", "--samples=3", *b.placement)
        [rate] = (result["rate"] for result in report["results"] if result["name"].endswith(f"beam_{beam}"))
        return Result(Timing(1 / rate, 1 / rate), Timing(1 / rate, 1 / rate), 0, b.work)

    def peer() -> Result:
        layers = {name: value for name, value in shape.items() if name not in ("preset", "vocab_size")}
        job = {"shape": layers, "vocabulary": shape["vocab_size"], "sentences": 64 if b.device == "cpu" else 1024}
        run = b.python("beam.translate", KEEP_MEMORY, beam=beam, device=b.device, **job)
        return replace(run, call=run.call.times(1 / run.value))

    return Contest(1, "tokens", {"API": ours}, {"PyTorch": peer}, lambda _: "")


def load(b: Bench, precision: str) -> Contest:
    """Load a `transformer`. For int8, godali rounds the weights as it reads them."""
    model = model_of(b, TRANSFORMER)
    weights, theirs = model / "model.safetensors", precision.replace("fp", "float")

    def peer(stored: str) -> Result:
        return b.python("translating.load", folder=exported(b, model, stored), precision=theirs)

    peers: Entrants = {"CTranslate2": partial(peer, precision)}
    if precision == "int8":
        peers["CTranslate2, rounding too"] = partial(peer, "fp32")
    return Contest(
        1,
        RUN,
        {"API": lambda: reading(b.api("load-model", model=model, precision=precision), [weights])},
        peers,
        lambda _: "",
    )


def export(b: Bench) -> Contest:
    """Read a `transformer` and write it in another format. Each side replaces what its last attempt wrote."""
    model, out = model_of(b, TRANSFORMER), b.work / "scratch/exported"
    return Contest(
        megabytes(model / "model.safetensors"),
        "MB",
        {"command": lambda: b.godali("export", model, "--format=ctranslate2", f"--out={out}")},
        {"safetensors, copying": lambda: b.python("files.copy_weights", path=model / "model.safetensors")},
        lambda _: "",
    )


ROWS = [
    row("read/model", load, precision="fp32"),
    row("read/model-int8", load, precision="int8"),
    row("write/model", export),
    row("translate/tiny", translate, lines=1, batch=1, cold=True),
    row("translate/int8", translate),
    row("translate/int8", translate, lines=500).one_thread(),
    row("translate/int8", translate, lines=500).only_avx2(),
    row("translate/fp32", translate, precision="fp32", lines=500),
    row("translate/fp32", translate, precision="fp32", lines=300).only_avx2(),
    row("translate/greedy", translate, beam=1),
    row("translate/one-by-one", translate, lines=300, batch=1),
    row("translate/odd-zh-en", translate, shape=ODD, name=ZH_EN, lines=76, batch=19, beam=7),
    row("translate/transformer", translate, shape=TRANSFORMER, lines=128),
    row("translate/transformer-fp32", translate, shape=TRANSFORMER, precision="fp32", lines=128).on_request(),
    row("translate/transformer-one-by-one", translate, shape=TRANSFORMER, lines=8, batch=1).on_request(),
    row("card/decode", decode, beam=5).on_request(),
]
