"""Runs the analyses, and writes their page."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crnfast._runtime.files import AnyPath, PartialFile, as_path, file_errors
from crnfast._runtime.version import VERSION
from crnfast.causal.shuffling import checked_seed
from crnfast.errors import ArgumentError
from crnfast.report import experiments, wording
from crnfast.report.course import course
from crnfast.report.findings import discoveries, is_single
from crnfast.report.interventions import interventions
from crnfast.report.subject import Source, Subject, subject_of
from crnfast.tables import check_destination
from crnfast.trace.threads import checked_threads

# With fewer events, the windows of the analyses hardly fit.
LEAST_EVENTS = 200


def write_report(
    source: Source,
    path: AnyPath,
    *,
    t_end: float | None = None,
    max_events: int | None = None,
    parameters: Mapping[str, float] | None = None,
    initial: Mapping[str, float] | None = None,
    rounding: str | None = None,
    seed: int = 1,
    by_rule: bool = True,
    title: str | None = None,
    threads: int | None = None,
) -> Path:
    """Analyses a model, a trace or the file of either, and writes one HTML page that needs no other file.

    Args:
        t_end: With `max_events`, `parameters`, `initial` and `rounding`, as for `simulate`. Without an end, a
            model runs for a million events.
        seed: Fixes a model's run, and the shuffles.
        by_rule: Whether the reactions of one rule count as one event type.
        title: By default the name of the file.
    """
    path, seed, threads = as_path(path), checked_seed(seed), checked_threads(threads)
    if path.suffix.lower() not in (".html", ".htm"):
        raise ArgumentError(f"the report is a web page, which {path} would not be; name it .html")
    check_destination(path)
    given = {"t_end": t_end, "max_events": max_events, "rounding": rounding}
    given_values = {"parameters": parameters or None, "initial": initial or None}
    settings = {name: value for name, value in (given | given_values).items() if value is not None}
    with TemporaryDirectory(prefix="crnfast-") as folder:
        subject = subject_of(source, settings, seed, by_rule, threads, Path(folder))
        page = _render(title=title or subject.name, subject=subject, parts=_analyses(subject))
    with file_errors("write", path), ExitStack() as cleanup:
        file = PartialFile(path)
        cleanup.callback(file.discard)
        file.path.write_text(page, encoding="utf-8", errors="replace")
        file.commit()
    return path


def _analyses(subject: Subject) -> dict[str, Any]:
    """What each part of the page shows. A part that the trace cannot support is left out."""
    trace = subject.trace
    if not len(trace):
        return {}
    found: dict[str, Any] = {"course": course(subject), "frequencies": experiments.frequencies(subject)}
    if len(trace) >= LEAST_EVENTS and subject.n_fired > 1:
        found |= {each.__name__: each(subject) for each in (discoveries, *experiments.OF_ORDER)}
        if subject.run and (testable := list(filter(is_single, found["discoveries"]["leading"]))):
            found["interventions"] = interventions(subject, subject.run, testable)
    return found


def _render(**values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crnfast.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(wording.FILTERS)
    environment.globals.update(zip=zip, version=VERSION, least_events=LEAST_EVENTS)
    return environment.get_template("page.html.jinja").render(values)
