"""Score the JSON cases on standard input with sacreBLEU, for sacrebleu_test.go."""

import json
import sys
from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF


def score(case: dict[str, Any]) -> dict[str, Any]:
    """Return one case's scores under the names that `godali score --json` uses."""
    bleu = BLEU(lowercase=case["lowercase"], tokenize=case["tokenize"], force=True)
    chrf = CHRF(lowercase=case["lowercase"])
    result = bleu.corpus_score(case["hyps"], case["refs"])
    return {
        "bleu": result.score,
        "chrf": chrf.corpus_score(case["hyps"], case["refs"]).score,
        "bleu_signature": str(bleu.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "hyp_length": result.sys_len,
        "ref_length": result.ref_len,
    }


if __name__ == "__main__":
    json.dump([score(case) for case in json.load(sys.stdin.buffer)], sys.stdout)
