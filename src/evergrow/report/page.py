"""The report: one HTML file that needs no other, with no script and no reserve rows."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from numpy.typing import ArrayLike

from evergrow.model import Model, atomic_write
from evergrow.model.atomic import PathLike
from evergrow.model.unwrap import trained_model
from evergrow.report import facts, style
from evergrow.report.assessment import Assessment, assess_data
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
    write_page(model, path, None if X is None and y is None else assess_data(model, X, y), title)


def write_page(
    model: Model,
    path: PathLike,
    test: Assessment | None,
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
        filters, decimal=facts.decimal, percent=facts.percent, size=facts.size
    )
    page = environment.get_template("page.html").render(
        title=title,
        data_name=data_name,
        version=version("evergrow"),
        model=model.summary(),
        method=facts.method(model),
        classes=facts.classes(model, test),
        columns=facts.columns(model, test),
        stream=facts.stream(model),
        strategies=facts.strategies(model),
        test=test and facts.results(model, test),
        figures=figures(model, test),
    )
    with atomic_write(path, model.readers) as file:
        file.write(page.encode())
