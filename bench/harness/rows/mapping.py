"""Each mapping, on generated vectors with a hidden rotation."""

from dataclasses import replace

from harness import corpora
from harness.bench import KEEP_MEMORY, Bench, flags
from harness.clock import Timing
from harness.contest import RUN, Contest, Result
from harness.row import row
from harness.spaces import spaces

SCORED_WORDS = 1000


def mapping(b: Bench, method: str, words: int, dim: int, seeded: bool = True, refinements: int = 5) -> Contest:
    """Map two spaces. The seed is every fifth word of the first quarter, and other words are scored.

    Without a seed the noise is low, so that a method can tell when it has converged. The adversarial method
    gets more, or the principal axes alone would solve it, and nothing would be trained.
    """
    words, dim = (b.size(words, 400), min(dim, 16)) if b.smoke else (b.size(words, 2000), dim)
    noise = 1 if seeded else 0.5 if method == "adversarial" else 0.2
    source, target, truth = spaces(b, words, dim, noise=noise, turn=1000)
    pairs = corpora.read(truth)
    parts = {"seed": pairs[: words // 4 : 5], "gold": pairs[1::5][:SCORED_WORDS]}
    lists = b.texts(f"{truth.parent.name}-lists", **parts)
    paths = [source, target] + [lists / "seed"] * seeded
    settings: dict[str, object] = {"method": method} | ({"seed_lexicon": paths[2]} if seeded else {})
    options: dict[str, object] = {"method": method, "randomseed": 1}
    if method != "self-learning":
        settings["refinements"], options["refinements"] = refinements, refinements or -1

    def command() -> Result:
        result = b.godali("map", source, target, "--format=npy", "--out=mapped", *flags(**settings), *b.placement)
        return replace(result, folder=result.folder / "mapped")

    def peer() -> Result:
        result = b.python("mapping.solve", KEEP_MEMORY, paths=paths, method=method, refinements=refinements)
        return replace(result, files=Timing(*result.value))

    def judge(result: Result) -> str:
        return f"P@1 {b.ask('analyze', 'lexicon', result.folder, '--gold', lists / 'gold')['all']['p_at_1']:.1f}%"

    return Contest(
        1,
        RUN,
        {"command": command, "API": lambda: b.api("map", paths=paths, map=options)},
        {"PyTorch": peer},
        judge,
    )


ROWS = [
    row("map/procrustes", mapping, method="procrustes", words=100_000, dim=300, refinements=0),
    row("map/procrustes-tiny", mapping, method="procrustes", words=500, dim=32, refinements=0).with_start_up(),
    row("map/refined", mapping, method="procrustes", words=50_000, dim=160),
    row("map/refined", mapping, method="procrustes", words=8000, dim=300).only_avx2(),
    row("map/refined-97", mapping, method="procrustes", words=8000, dim=97).one_thread(),
    row("map/self-learning", mapping, method="self-learning", words=12_000, dim=160),
    row("map/unseeded", mapping, method="self-learning", words=3000, dim=100, seeded=False),
    row("map/adversarial", mapping, method="adversarial", words=5000, dim=50, seeded=False),
]
