"""Lays the records out as one Markdown table."""

from harness.contest import RUN
from harness.runner import Record

HEADINGS = ["Row", "Through", "godali", "Fastest peer", "Its speed", "Ratio", "Peak MB", "Peer's"]
HEADINGS += ["Share of peak", "Quality", "Peer's quality", "Notes"]
NUMERIC = {2, 4, 5, 6, 7}


def figure(x: float) -> str:
    """Give three digits or more."""
    return f"{x:,.0f}" if x >= 100 else f"{x:#.3g}".rstrip(".")


def speed(rate: float, unit: str) -> str:
    """Show a rate, or the time of one run."""
    if unit != RUN:
        return f"{figure(rate)} {unit}/s"
    return f"{figure(1 / rate)} s" if rate < 1 else f"{figure(1000 / rate)} ms"


def disagree(records: list[Record]) -> bool:
    """Report whether answers that must be equal are not."""
    return len({r.quality for r in records if r.exact}) > 1


def lines_of(records: list[Record], clock: str) -> list[list[str]]:
    """Return a row's lines, one for each way through godali."""
    peers = [r for r in records if not r.build]
    timed = [r for r in peers if not r.problem]
    lines: list[list[str]] = []
    for ours in (r for r in records if r.build):
        kind = int(ours.entrant.startswith("API"))
        ranked = [peer for _, _, peer in sorted((-r.rates[kind][clock], r.entrant, r) for r in timed)]
        cells = dict.fromkeys(HEADINGS, "") | {"Row": ours.row, "Through": ours.entrant}
        notes = [ours.problem, ours.note, "THE ANSWERS DIFFER" * disagree(records)]
        cells["Fastest peer"] = "missing" if peers else "none"
        if ranked:
            peer = ranked[0]
            cells |= {"Fastest peer": peer.entrant, "Its speed": speed(peer.rates[kind][clock], peer.unit)}
            cells |= {"Peer's": f"{peer.peak_mb:,.0f}", "Peer's quality": peer.quality}
            notes.append(peer.note and f"{peer.entrant}: {peer.note}")
        if not ours.problem:
            rate = ours.rates[kind][clock]
            cells |= {"godali": speed(rate, ours.unit), "Peak MB": f"{ours.peak_mb:,.0f}", "Quality": ours.quality}
            cells["Share of peak"] = f"{ours.share[clock]:.0%} of {ours.ceiling}" if ours.share else ""
            if ranked:
                cells["Ratio"] = f"{rate / ranked[0].rates[kind][clock]:.2f}"
            if not lines:
                for r in ranked[1:]:
                    quality = f" ({r.quality})" * bool(r.quality and not r.exact)
                    notes.append(f"{rate / r.rates[kind][clock]:.1f} x {r.entrant}{quality}")
        if not lines:
            notes += [f"{r.entrant} {r.problem}" for r in peers if r.problem]
        cells["Notes"] = "; ".join(filter(None, notes))
        lines.append([cell.replace("|", "\\|") for cell in cells.values()])
    return lines


def render(rows: list[list[Record]], clock: str) -> str:
    """Return the table."""
    lines = [HEADINGS, *(line for records in rows for line in lines_of(records, clock))]
    widths = [max(3, *(len(line[i]) for line in lines)) for i in range(len(HEADINGS) - 1)] + [3]
    lines.insert(1, ["-" * (width - 1) + (":" if i in NUMERIC else "-") for i, width in enumerate(widths)])
    layout = " | ".join(f"{{:{'>' if i in NUMERIC else '<'}{width}}}" for i, width in enumerate(widths))
    return "\n".join(f"| {layout.format(*line)} |" for line in lines)
