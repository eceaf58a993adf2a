"""Thot's phrase-based model, through SIL's Machine, with the settings that come with that. Text is tokenised."""

import shutil
from pathlib import Path

import machine
from machine.corpora import TextFileTextCorpus
from machine.translation.thot import ThotSmtModelTrainer, ThotSmtParameters, thot_utils
from machine.translation.thot import ThotWordAlignmentModelType as Aligner

from harness.clock import Timed, fastest
from harness.peers.text import lines_of


def train(paths: list[str], out: str) -> Timed:
    """Train a model, which includes tuning it on a tenth of the pairs, and at most 1,000."""
    config = shutil.copy(Path(machine.__path__[0], "jobs/thot/thot-new-model/smt.cfg"), out)

    def work() -> None:
        corpus = TextFileTextCorpus(paths[0]).align_rows(TextFileTextCorpus(paths[1]))
        with ThotSmtModelTrainer(Aligner.FAST_ALIGN, corpus, config) as trainer:
            trainer.train()
            trainer.save()

    return fastest(work)


def translate(model: str, path: str) -> Timed:
    """Give the translations, once the model is loaded."""
    parameters = ThotSmtParameters.load(f"{model}/smt.cfg")
    loaded = thot_utils.load_smt_model(Aligner.FAST_ALIGN, parameters)
    decoder = thot_utils.load_smt_decoder(loaded, parameters)
    return fastest(lambda: [" ".join(result.target) for result in decoder.translate_batch(lines_of(path))])
