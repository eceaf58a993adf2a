"""A page like godali's report, as one would make it in Python."""

import html
import io
import json
from pathlib import Path

from harness.clock import Timed, fastest
from harness.peers.text import sacrebleu


def page(run: str, reference: str) -> Timed:
    """Test a run's translations against its base model's, draw its curves, and lay out its tables."""
    from matplotlib.figure import Figure

    def work() -> None:
        report = json.loads(Path(run, "report.json").read_text())
        test = report["tests"][0]
        before, after = (str(Path(run, test[side]["translations"])) for side in ("before", "after"))
        parts = io.StringIO()
        for rows in [sacrebleu(after, reference, "13a", before)[1]], test["samples"], report.get("lexicon", []):
            cells = ("".join(f"<td>{html.escape(str(cell))}" for cell in row.values()) for row in rows)
            parts.write(f"<table><tr>{'<tr>'.join(cells)}</table>")
        for curve in filter(None, (stage.get("curve") for stage in report["stages"])):
            figure = Figure()
            figure.add_subplot().plot(*zip(*curve, strict=True))
            figure.savefig(parts, format="svg")
        Path("report.html").write_text(parts.getvalue())

    return fastest(work)
