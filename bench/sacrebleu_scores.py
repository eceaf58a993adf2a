"""Score the JSON cases on standard input with sacreBLEU, for sacrebleu_test.go."""

import json
import sys
from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.significance import PairedTest


def bootstrap(case: dict[str, Any], bleu: BLEU, chrf: CHRF) -> dict[str, Any]:
    """Return the intervals of a case's hypotheses, and their p-values against its baseline."""
    systems = [("baseline", case["baseline"]), ("system", case["hyps"])]
    _, results = PairedTest(systems, {"BLEU": bleu, "chrF2": chrf}, case["refs"], test_type="bs", n_jobs=1)()
    ours: dict[str, Any] = {"bleu": results["BLEU"][1], "chrf": results["chrF2"][1]}
    return {
        "confidence": {name: {"mean": float(r.mean), "margin": float(r.ci)} for name, r in ours.items()},
        "p": {name: r.p_value for name, r in ours.items()},
    }


def score(case: dict[str, Any]) -> dict[str, Any]:
    """Return one case's scores under the names that `godali score --json` uses."""
    bleu = BLEU(lowercase=case["lowercase"], tokenize=case["tokenize"], force=True)
    chrf = CHRF(lowercase=case["lowercase"])
    result = bleu.corpus_score(case["hyps"], case["refs"])
    scores = {
        "bleu": result.score,
        "chrf": chrf.corpus_score(case["hyps"], case["refs"]).score,
        "bleu_signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "hyp_length": result.sys_len,
        "ref_length": result.ref_len,
    }
    return scores | bootstrap(case, bleu, chrf) if case["baseline"] else scores


if __name__ == "__main__":
    json.dump([score(case) for case in json.load(sys.stdin.buffer)], sys.stdout)
