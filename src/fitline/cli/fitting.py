"""`fit`: where its files go, and what it prints."""

from __future__ import annotations

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from fitline.cli.printing import print_json
from fitline.errors import InputError
from fitline.study.model_file import model_bytes
from fitline.study.options import Options
from fitline.study.result import Result
from fitline.study.run import run_study
from fitline.study.text import describe
from fitline.study.wording import visible
from fitline.tables import check_output, replacing


def fit_and_save(
    data: tuple[str, ...],
    out: str | None,
    as_json: bool,
    with_report: bool,
    options: dict[str, Any],
) -> None:
    folder = Path(out or f"{_stem(data[0])}-fit").expanduser()
    model_file, report_file = folder / "model.json", folder / "report.html"
    if folder.is_file():
        raise InputError(f"--out {folder} is a file. Name a folder for the model and its report.")
    for path in [model_file, report_file][: 1 + with_report]:
        check_output(path, [data])
    checked = Options(**options)
    if with_report:
        from fitline.report.drawing import warm_up

        warm_up()
    result = run_study(data, checked)
    contents = {model_file: model_bytes(result.model)}
    if with_report:
        from fitline.report.page import render

        contents[report_file] = render(result).encode(errors="replace")
    with ExitStack() as stack:  # neither file is replaced unless both were written
        for path, content in contents.items():
            file = stack.enter_context(replacing(path, [data]))
            file.write(content)
            file.flush()
    if as_json:
        print_json(_as_object(result))
    else:
        print(describe(result), end="\n\n", flush=True)
    click.echo(visible(f"Saved {' and '.join(map(str, contents))}."), err=True)
    if not with_report and report_file.exists():
        click.echo(visible(f"{report_file} is from an earlier fit."), err=True)


def _stem(path: str) -> str:
    """Without the extensions, and without what a glob leaves open."""
    stem = Path(Path(path).name.removesuffix(".gz")).stem
    return re.sub(r"[-_. ]*[*?].*", "", stem) or "data"


def _as_object(result: Result) -> dict[str, Any]:
    choice, model, summary = result.choice, result.model, result.summary
    found = {
        "task": result.task,
        "target": result.target,
        "verdict": result.verdict,
        "beats_baseline": result.validation and result.validation.beats_baseline,
        "rows_used": result.rows.used,
        "scores": result.held_out("scores"),
        "spread": result.held_out("spread"),
        "baseline": result.held_out("baseline"),
        "training_scores": result.training,
        "validation": result.validation and result.validation.method,
        "findings": [{"kind": f.kind, "message": f.message} for f in result.findings],
        **{
            key: getattr(choice, key)
            for key in ("penalty", "alpha", "l1_ratio", "degree", "solver")
        },
        **{key: getattr(model, key) for key in ("classes", "positive", "threshold", "log_target")},
        "coefficients": result.coefficients,
        "importance": {effect.column: effect.importance for effect in result.effects},
        "rows": result.rows,
        "columns": result.columns,
        "command": result.command,
    }
    if summary is not None and summary.std_error is not None:
        arrays = ("coef", "std_error", "statistic", "p_value", "lower", "upper")
        found["summary"] = {
            **{key: getattr(summary, key) for key in ("terms", "contrasts", "statistics", "notes")},
            **{key: getattr(summary, key).tolist() for key in arrays},
        }
    return found
