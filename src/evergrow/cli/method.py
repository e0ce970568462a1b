"""The options that choose a method and its settings."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal

import click

from evergrow.cli.options import with_options
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners import DEFAULT_METHOD, METHODS, TASKS, UNITS, learner_class

if TYPE_CHECKING:
    from evergrow.model import Model
    from evergrow.tables import Layout


def parse_size(text: str) -> int:
    """Bytes, from a number with an optional unit.

    >>> parse_size("256KiB"), parse_size("1.5 MB"), parse_size("64M"), parse_size("4096")
    (262144, 1500000, 67108864, 4096)
    """
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmg])(ib|b)?|b)?", str(text).strip().lower())
    if not found:
        raise ValueError(f"{text!r} is not a size such as 4096, 256KiB or 50MB")
    number, prefix, ending = found.groups()
    unit = (1000 if ending == "b" else 1024) ** ("kmg".index(prefix) + 1) if prefix else 1
    return int(float(number) * unit)


def parse_setting(text: str) -> tuple[str, Any]:
    """A name and a value, which is JSON or else text.

    >>> parse_setting("ridge=1e-3"), parse_setting("skip-rule=None"), parse_setting("preset=paper")
    (('ridge', 0.001), ('skip_rule', None), ('preset', 'paper'))
    """
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ValueError(f"{text!r} is not of the form NAME=VALUE")
    name = name.replace("-", "_")
    spelled = {"none": "null", "true": "true", "false": "false"}.get(value.lower(), value)
    try:
        parsed = json.loads(re.sub(r"^\.(?=\d)", "0.", spelled))
    except ValueError:
        return name, value
    return name, tuple(parsed) if isinstance(parsed, list) else parsed


@dataclass(frozen=True)
class Method:
    """What the user chose; None where they chose nothing."""

    name: str | None
    settings: dict[str, Any]
    class_weight: Literal["balanced"] | None
    seed: int | None

    @property
    def task(self) -> str | None:
        return self.settings.get("task")

    def for_task(self, task: str) -> Method:
        return replace(self, settings=self.settings | {"task": task})

    def create_for(self, layout: Layout) -> Model:
        """An empty model for the task that a table's layout has."""
        try:
            return self.for_task(layout.task).create()
        except (InputError, UnsupportedError) as error:
            self.create()  # raises, unless the fault lies in the task that the target chose
            raise type(error)(
                f"the target {layout.target!r} looks continuous, but {error}; "
                "pass --task classify if its values are classes"
            ) from None

    def create(self) -> Model:
        """An empty model."""
        from evergrow.model import Model

        method = self.name or DEFAULT_METHOD
        return Model.create(method, class_weight=self.class_weight, **self._settings_for(method))

    def check_matches(self, model: Model) -> None:
        """A saved model keeps its settings. Repeating them is fine, so a command can be rerun."""
        asked = {"method": self.name, "class_weight": self.class_weight}
        found = {
            "method": model.method,
            "task": model.task,
            "class_weight": model.class_weight,
            **asdict(model.settings),
        }
        for name, value in (asked | self._settings_for(model.method)).items():
            if value is not None and found.get(name) != value:
                raise InputError(
                    f"the saved model has {name}={found.get(name)}, which cannot change to {value}"
                )

    def _settings_for(self, method: str) -> dict[str, Any]:
        from evergrow.model.settings import settings_class

        known = {field.name for field in fields(settings_class(learner_class(method)))}
        if unknown := self.settings.keys() & {"method", "class_weight", "label_case"}:
            raise InputError(f"use --{min(unknown).replace('_', '-')} in place of --set")
        seeded = self.seed is not None and "random_state" in known
        return ({"random_state": self.seed} if seeded else {}) | self.settings


OPTIONS = [
    click.option(
        "--method",
        type=click.Choice(list(METHODS), case_sensitive=False),
        help=f"How to learn.  [default: {DEFAULT_METHOD}]",
    ),
    click.option(
        "--units",
        type=click.Choice(UNITS, case_sensitive=False),
        help="What the default method may grow.  [default: auto]",
    ),
    click.option("--max-neurons", type=click.IntRange(1), help="The most neurons to keep."),
    click.option(
        "--max-memory", type=parse_size, metavar="SIZE", help="The most memory, such as 256KiB."
    ),
    click.option(
        "--class-weight",
        type=click.Choice(["balanced"]),
        help="Let rare classes count as much as common ones.",
    ),
    click.option("--seed", type=click.IntRange(0), help="Seed for random choices.  [default: 0]"),
    click.option(
        "--set",
        "settings",
        type=parse_setting,
        metavar="NAME=VALUE",
        multiple=True,
        help="Any other setting of the method; inspect lists a model's.",
    ),
]
task_option = click.option(
    "--task",
    type=click.Choice(TASKS, case_sensitive=False),
    help="Whether the target is a class or a number.  [default: detected]",
)
label_delay_option = click.option(
    "--label-delay",
    type=click.IntRange(0),
    metavar="ROWS",
    help="Rows that pass between an answer and its label.  [default: any number]",
)
NAMED_SETTINGS = ("task", "units", "max_neurons", "max_memory", "label_delay")


def method_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options above as one argument, `method: Method`."""
    return method_options_without_delay(label_delay_option(command))


def method_options_without_delay(command: Callable[..., None]) -> Callable[..., None]:
    """For a command where --label-delay would promise to hold the labels back."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        named = {name: given.pop(name, None) for name in NAMED_SETTINGS}
        settings = {name: value for name, value in named.items() if value is not None}
        settings |= dict(given.pop("settings"))
        method = Method(given.pop("method"), settings, given.pop("class_weight"), given.pop("seed"))
        command(method=method, **given)

    return with_options(OPTIONS)(gathered)
