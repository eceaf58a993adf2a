"""The phrase-based model beside Thot's, on the same lower-cased tokens."""

from dataclasses import replace
from pathlib import Path

from harness import corpora
from harness.bench import Bench, flags
from harness.contest import RUN, Contest, Result
from harness.corpora import DEV, GENERAL
from harness.generate import write
from harness.row import row

PAIRS = 2500


def trained(b: Bench, ours: bool, runs: list[Result] | None = None) -> Path:
    """Return a model that was tuned on a tenth of the pairs. Given a list, train it anew and add the run to that."""
    corpus = corpora.pairs(b, GENERAL, b.size(PAIRS, 100), tokens=True)

    def make(folder: Path) -> None:
        if ours:
            for path in corpus.sides:
                lines = corpora.read(path)
                write(folder / f"dev{path.suffix}", lines[: len(lines) // 10])
                write(folder / f"train{path.suffix}", lines[len(lines) // 10 :])
            settings = flags(langs="de-en", train=folder / "train", dev=folder / "dev", out=folder / "model")
            run = b.once().godali("train", "--preset=phrase", *settings, *b.placement)
        else:
            run = b.once().python("phrase.train", paths=corpus.sides, out=folder)
        if runs is not None:
            runs.append(run)

    return b.made("phrase-" + ("godali" if ours else "thot"), make, anew=runs is not None)


def dev_set(b: Bench) -> corpora.Corpus:
    """Return the pairs that are translated."""
    return corpora.pairs(b, DEV, b.size(1000, 20), tokens=True)


def translated(b: Bench, ours: bool) -> Result:
    """Translate them. Only godali's time includes loading the model."""
    model, source = trained(b, ours), dev_set(b).sides[0]
    if not ours:
        return b.python("phrase.translate", model=model, path=source)
    run = b.godali("translate", model / "model", *b.placement, stdin=source)
    return replace(run, value=corpora.read(run.output))


def bleu(b: Bench, result: Result) -> str:
    """Score translations."""
    write(result.folder / "text", list(map(corpora.tokenized, result.value)))
    return f"BLEU {b.ask('score', dev_set(b).sides[1], stdin=result.folder / 'text')['bleu']:.1f}"


def train(b: Bench) -> Contest:
    """Train and tune."""

    def run(ours: bool) -> Result:
        runs: list[Result] = []
        trained(b, ours, runs)
        return replace(runs[0], value=translated(b.once(), ours).value)

    return Contest(1, RUN, {"command": lambda: run(True)}, {"Thot": lambda: run(False)}, lambda r: bleu(b, r))


def translate(b: Bench) -> Contest:
    """Translate with each one's own model and search."""
    ours, peer = (lambda: translated(b, True)), (lambda: translated(b, False))
    return Contest(dev_set(b).lines, "lines", {"command": ours}, {"Thot": peer}, lambda r: bleu(b, r))


ROWS = [
    row("phrase/train", train),
    row("phrase/translate", translate),
    row("phrase/translate", translate).one_thread(),
]
