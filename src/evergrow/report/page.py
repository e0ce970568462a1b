"""The report: one HTML file that needs no other, with no script and no reserve rows."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from numpy.typing import ArrayLike

from evergrow.model import Model, atomic_write
from evergrow.model.atomic import PathLike
from evergrow.model.residuals import in_figures
from evergrow.model.unwrap import trained_model
from evergrow.report import facts, style
from evergrow.report.assessment import Assessment, RegressionAssessment, assess, batches_of
from evergrow.report.figures import figures


def write_report(
    model: object,
    path: PathLike,
    X: object = None,
    y: ArrayLike | None = None,
    *,
    title: str | None = None,
) -> None:
    """Write a page about a model. With rows `X` and labels `y`, it also says how good it is."""
    model = trained_model(model)
    test = None if X is None and y is None else assess(model, batches_of(X, y))
    write_page(model, path, test, title)


def write_page(
    model: Model,
    path: PathLike,
    test: Assessment | RegressionAssessment | None,
    title: str | None = None,
    data_name: str | None = None,
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"text": style.visible, "number": "{:,}".format}
    environment.filters.update(
        filters, decimal=facts.decimal, percent=facts.percent, size=facts.size, figure=in_figures
    )
    summary, of_classes = model.summary(), test if isinstance(test, Assessment) else None
    if isinstance(test, RegressionAssessment):
        results: facts.Facts | None = facts.errors(model, test)
    else:
        results = facts.results(model, test) if test else None
    page = environment.get_template("page.html").render(
        title=title,
        data_name=data_name,
        version=version("evergrow"),
        model=summary,
        regression=model.regression,
        method=facts.method(model),
        classes=[] if model.regression else facts.classes(model, of_classes),
        columns=facts.columns(model, of_classes),
        streamed=facts.streamed_rows(model),
        record=facts.record(model),
        updates=facts.updates(summary),
        strategies=facts.strategies(model),
        test=results,
        figures=figures(model, test),
    )
    with atomic_write(path, model.readers) as file:
        file.write(page.encode())
