"""Word vectors and word alignment. An aligner writes the files forward and backward."""

from pathlib import Path
from typing import Any

from harness.clock import Timed, fastest
from harness.peers.text import lines_of, threads


def fasttext(path: str, out: str, **settings: object) -> Timed:
    """Train skip-gram vectors, and save the model or, for NAME.npy, its words and their vectors."""
    import fasttext as peer
    import numpy as np

    def work() -> None:
        model = peer.train_unsupervised(path, model="skipgram", verbose=0, thread=threads(), **settings)
        if not out.endswith(".npy"):
            return model.save_model(out)
        words = [word for word in model.words if word != "</s>"]
        np.save(out, np.array([model[word] for word in words]))
        Path(out).with_suffix(".words").write_text("".join(word + "\n" for word in words))

    return fastest(work)


def eflomal(paths: list[str], prefix: int = 0) -> Timed:
    """Align with eflomal's defaults, on words or on their first characters."""
    from eflomal import Aligner

    aligner = Aligner(source_prefix_len=prefix, target_prefix_len=prefix)
    return fastest(lambda: aligner.align(*map(lines_of, paths), "forward", "backward"))


def thot(paths: list[str], kept: int) -> Timed:
    """Train Thot's implementation of fast_align's model. Only the first pairs are then aligned, untimed."""
    from thot.alignment import FastAlignModel

    def train(source: str, target: str) -> Any:  # noqa: ANN401
        model = FastAlignModel()
        model.variational_bayes = True
        model.read_sentence_pairs(source, target)
        model.start_training()
        for _ in range(4):  # as fast_align does, before the pass that writes its links
            model.train()
        model.end_training()
        return model

    timing, models = fastest(lambda: (train(*paths), train(*paths[::-1])))
    sides = [[line.split() for line in lines_of(path)[:kept]] for path in paths]
    for name, model, step in zip(("forward", "backward"), models, (1, -1), strict=True):
        with open(name, "w") as file:
            for _, matrix in model.get_best_alignments(*sides[::step]):
                links = ((i - 1, j)[::step] for j, i in enumerate(matrix.to_list()) if i)
                print(*(f"{i}-{j}" for i, j in links), file=file)
    return timing, None
