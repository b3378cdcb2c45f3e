"""The benchmark command."""

import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import tables
from benchmarks.job import Job
from benchmarks.jobs import GROUPS, JOBS, USUAL_GROUPS
from benchmarks.runner import Contest
from benchmarks.sweep import Sweep


def select(names: tuple[str, ...]) -> list[Job | Sweep]:
    if unknown := [name for name in names if name not in GROUPS and name not in JOBS]:
        raise click.UsageError(f"No job or group is named {unknown[0]!r}; see --list.")
    return [job for name in names for job in GROUPS.get(name) or [JOBS[name]]]


def listing() -> str:
    rows = [
        [group + "*" * (group not in USUAL_GROUPS), job.name, job.title, job.goal]
        for group, jobs in GROUPS.items()
        for job in jobs
    ]
    return tables.markdown(["Group (*: only when named)", "Job", "What is timed", "Goal"], rows)


@click.command()
@click.argument("names", nargs=-1, metavar="[JOB or GROUP]...")
@click.option("--list", "list_jobs", is_flag=True, help="List the jobs and groups.")
@click.option("--only", multiple=True, metavar="ENTRANT", help="Run entrants whose name starts so.")
@click.option(
    "--python",
    "pythons",
    multiple=True,
    envvar="BENCHMARK_PYTHONS",
    show_envvar=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another interpreter in which to look for peers.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep data and reference answers in this folder, and reuse those already there.",
)
def main(
    names: tuple[str, ...],
    list_jobs: bool,
    only: tuple[str, ...],
    pythons: tuple[Path, ...],
    keep: Path | None,
) -> None:
    """Time fitline and its peers, and print the results as Markdown."""
    if list_jobs:
        click.echo(listing())
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workers and data go too
    interpreters = [sys.executable, *(str(python.absolute()) for python in pythons)]
    contests = []
    for job in select(names or tuple(USUAL_GROUPS)):
        if isinstance(job, Sweep):
            click.echo(job.run())
            continue
        with TemporaryDirectory() as scratch:
            contest = Contest(job, (keep or Path(scratch)) / job.name, interpreters)
            contest.run([e for e in job.entrants if e.name.startswith(only or "")])
            click.echo(tables.details(contest))
        contests.append(contest)
    if contests:
        click.echo(tables.summary(contests))


main()
