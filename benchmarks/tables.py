"""Results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.runner import Contest, Result


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}"
    return f"{seconds * 1e6:.4g} µs"


def details(contest: Contest) -> str:
    """Every entrant of one job."""
    job, size = contest.job, contest.size
    header = ["Entrant", "Warm", "Cold", "Peak memory", "Excess", "Time / fitline", "Notes"]
    rows = [
        [name, *_figures(contest, result, size), _notes(contest, result)]
        for name, result in contest.results.items()
    ]
    facts = f"Input {size / 1e6:,.1f} MB, accuracy {job.accuracy:g}"
    if contest.best is not None:
        facts += f", best objective {contest.best[-1]:.12g}"
    return f"### {job.name}: {job.title}\n\n{facts}.\n\n{markdown(header, rows)}\n"


def summary(contests: Iterable[Contest]) -> str:
    """One row a job: fitline against the fastest peer that was accurate."""
    header = ["Job", "fitline", "Fastest accurate peer", "Ratio", "Goal"]
    return markdown(header, ([c.job.name, *_verdict(c), c.job.goal] for c in contests))


def _figures(contest: Contest, result: Result, size: int) -> list[str]:
    if result.failure:
        return [""] * 5
    ours = contest.results.get("fitline")
    return [
        duration(result.warm) if result.warm else "",
        duration(result.cold),
        _memory(result.memory, size),
        f"{contest.excess(result):.1e}" if result.objective else "",
        f"{result.seconds / ours.seconds:.2f}" if ours and not ours.failure else "",
    ]


def _memory(peak: int | None, size: int) -> str:
    if peak is None:
        return ""
    return f"{peak / 1e6:,.0f} MB" + (f" ({peak / size:.0%})" if size > 1e6 else "")


def _notes(contest: Contest, result: Result) -> str:
    unfitted = np.isnan(result.objective)
    notes = [
        result.failure,
        result.objective and not contest.is_accurate(result) and "not accurate",
        result.tolerance and f"tolerance {result.tolerance:g}",
        unfitted.any() and f"chose α {unfitted.argmin() + 1} of {unfitted.size}",
    ]
    return ", ".join(str(note) for note in notes if note)


def _verdict(contest: Contest) -> list[str]:
    times = {name: r.seconds for name, r in contest.results.items() if contest.is_accurate(r)}
    ours = times.pop("fitline", None)
    peer = min(times, key=times.__getitem__, default=None)
    entered = contest.results.get("fitline")
    excuse = _notes(contest, entered).partition(":")[0] if entered else "not run"
    return [
        duration(ours) if ours else excuse,
        f"{peer}, {duration(times[peer])}" if peer else "none",
        f"{times[peer] / ours:.2f}x" if ours and peer else "",
    ]
