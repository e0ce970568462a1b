"""The part that each column of a table plays."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from evergrow.errors import InputError
from evergrow.learners import CLASSIFY, REGRESS
from evergrow.model.cells import shown, spelling
from evergrow.model.columns.kinds import CATEGORY, NUMBER
from evergrow.model.columns.times import DATE, TIME, Times
from evergrow.model.row_weights import ROW_WEIGHT
from evergrow.tables.columns import EMPTY, ID, ROW_NUMBER, ROW_ORDER, Column
from evergrow.tables.survey import Survey, by_name
from evergrow.tables.wording import listing

if TYPE_CHECKING:
    from evergrow.model import Model

ON_REQUEST = "on request"
UNKNOWN = "not in the model"
FORMER_TARGET = "the model's target"
_NAMING = (ID, ROW_NUMBER)

Kind = str | Times


@dataclass(slots=True)
class Layout:
    """Which column is the target, which are learned from, and why the others are not."""

    target: str | None
    features: tuple[str, ...] = ()
    text_columns: frozenset[str] = frozenset()
    ignored: dict[str, str] = field(default_factory=dict)
    named: bool = True  # False for a model that learned from plain arrays
    known_labels: frozenset[str] = frozenset()
    # The labels and categories that a model has, by the file's name for their column
    known_texts: dict[str, list[str]] = field(default_factory=dict)
    # Where the target and the ignored columns stood, by which a headerless file is matched later
    positions: dict[str, int] = field(default_factory=dict)
    weight: str | None = None  # the column of row weights, which is among the ignored
    times: dict[str, Times] = field(default_factory=dict)  # the columns of dates and times
    na_columns: set[str] = field(default_factory=set)  # text columns in which NA is a category
    task: str = CLASSIFY  # a regression's labels are floats, with NaN for a missing one

    @property
    def ids(self) -> list[str]:
        """The columns that identify a row."""
        return [name for name, reason in self.ignored.items() if reason in _NAMING]

    def require_classes(self, user: str) -> None:
        if self.task == REGRESS:
            name = shown(self.target)
            raise InputError(
                f"the target {name} looks continuous, but {user} needs classes; choose another "
                f"--target, or pass --text {name} if these are classes"
            )

    def record(self, model: Model) -> None:
        """Note in the model what it must know to read later files the same way."""
        model.target = model.target or self.target
        features = set(self.features)
        earlier = {name: why for name, why in model.ignored.items() if name not in features}
        learned = {*model.schema.names, model.target}  # left out of this file only
        model.ignored = earlier | {n: why for n, why in self.ignored.items() if n not in learned}
        if self.weight is not None:
            model.weight_column = self.weight
        if self.positions:
            model.notes.setdefault("column_positions", self.positions)


class Choices:
    """The positions of the columns that the user named."""

    def __init__(
        self, survey: Survey, target: str | None, weight: str | None, *lists: Sequence[str]
    ) -> None:
        self.target, self.weight = (c if c is None else survey.locate(c) for c in (target, weight))
        self.keep, self.ignore, self.text = map(survey.locate_all, lists)
        self.left_out = set(self.ignore)  # neither features nor the target

    def settle_weight(self, survey: Survey, remembered: str | None, known: Sequence[str]) -> None:
        """Unless a weight column was asked for, it is the format's or the model's."""
        names, usual = survey.reader.names, survey.reader.weight_column or remembered or ""
        if self.weight is None:
            found = survey.find(usual)
            if found is None or names[found] in known or found in self.ignore:
                return
            self.weight = found
        name = names[self.weight]
        if name.casefold() != usual.casefold() and by_name([name], known):
            raise InputError(
                f"{shown(name)} is one of the model's columns, so it cannot hold the weights"
            )
        if self.weight in self.keep | self.text:
            raise InputError(f"{shown(name)} holds the weights, so it cannot be learned from")
        self.left_out.add(self.weight)


def first_layout(survey: Survey, choices: Choices, task: str | None) -> Layout:
    if not survey.reader.sample:
        raise InputError(f"{survey.reader.source.name} has a header but no rows")
    choices.settle_weight(survey, None, ())
    target = choices.target
    if target is None:
        target = survey.guess_target(choices.left_out | choices.keep, task == REGRESS)
    if task is None and _is_measurement(survey, choices, target, ()):
        task = REGRESS
        if (column := survey.columns[target]).is_text or column.reason_to_ignore in _NAMING:
            way_out = "" if column.is_text else f", or --task {REGRESS} if they are amounts"
            raise InputError(f"{_no_classes(column, 'like an id')}{way_out}")
    if task == REGRESS:
        _check_numbers(survey, choices, target)
    layout = _assign(survey, choices, target, task or CLASSIFY, {}, {})
    if not layout.features:
        reasons = "".join(f"; {shown(n)} is ignored ({why})" for n, why in layout.ignored.items())
        way_out = "--keep uses a column anyway" if reasons else "check --delimiter"
        raise InputError(
            f"{survey.reader.source.name} has no column to learn from{reasons[:300]}; {way_out}"
        )
    features = set(layout.features)
    layout.positions = {name: at for name, at in survey.positions.items() if name not in features}
    return layout


def later_layout(survey: Survey, choices: Choices, model: Model, labelled: bool) -> Layout:
    """The layout of a further file, whose known columns keep the types that the model has."""
    schema, reader = model.schema, survey.reader
    choices.settle_weight(survey, model.weight_column, schema.names)
    target = _later_target(survey, choices, model, labelled)
    ignored = {name: why for name, why in model.ignored.items() if why != EMPTY}
    if target is not None and model.target and reader.names[target] != model.target:
        ignored[model.target] = FORMER_TARGET  # as a feature it would give the label away
    kinds: dict[str, Kind | None] = dict.fromkeys(schema.names, NUMBER)
    kinds |= dict.fromkeys(schema.text_columns, CATEGORY) | schema.time_columns
    kinds |= dict.fromkeys(schema.undecided_columns)
    named = schema.named or survey.positions.keys() >= set(schema.names)
    meant = by_name(reader.names, [*ignored, *kinds])
    if not named:
        meant = _by_position(survey, {target, *choices.left_out}, schema.names)
    known = {name: kinds[its] for name, its in meant.items() if its in kinds}
    ignored |= {name: ignored[its] for name, its in meant.items() if its not in kinds}
    layout = _assign(survey, choices, target, model.task, known, ignored, labelled)
    layout.named = named
    layout.known_labels = frozenset(map(str, (*model.labels.learned, *model.labels.declared)))
    categories = {schema.names[j]: values for j, values in schema.categories.items()}
    layout.known_texts = {
        name: list(map(spelling, categories.get(meant.get(name, ""), ())))
        for name in layout.text_columns
    }
    reader.familiar = layout.known_labels.union(*layout.known_texts.values())
    if labelled and target is not None and model.regression:
        _check_numbers(survey, choices, target)
    elif labelled and target is not None:
        layout.known_texts[reader.names[target]] = sorted(layout.known_labels)
        if _is_measurement(survey, choices, target, layout.known_labels):
            column = survey.columns[target]
            looks = "like an id" if column.is_text else "continuous"
            raise InputError(_no_classes(column, f"{looks} to a classifier"))
    if reader.absent_is_zero and named:
        layout.features = tuple(dict.fromkeys((*layout.features, *schema.names)))
    if not labelled:
        layout.target = layout.weight = None
        # A bad cell in a column that the model will not use is no reason to stop.
        unknown = {name: UNKNOWN for name in layout.features if meant.get(name, name) not in kinds}
        if len(unknown) < len(layout.features):
            layout.features = tuple(name for name in layout.features if name not in unknown)
            layout.ignored |= unknown
    return layout


def _by_position(survey: Survey, left_out: set[int | None], known: Sequence[str]) -> dict[str, str]:
    rest = [position for position in survey.used if position not in left_out]
    if len(rest) > len(known):
        rest = [i for i in rest if not survey.columns[i].reason_to_ignore]
    if len(rest) != len(known):
        raise InputError(
            f"the model learned {len(known):,} columns without names, but "
            f"{survey.reader.source.name} has {len(rest):,}; "
            "use --target or --ignore for the others"
        )
    return {survey.reader.names[i]: name for i, name in zip(rest, known, strict=True)}


def _later_target(survey: Survey, choices: Choices, model: Model, labelled: bool) -> int | None:
    reader, schema = survey.reader, model.schema
    if choices.target is not None:
        if schema.named and (name := reader.names[choices.target]) in schema.names:
            raise InputError(
                f"{shown(name)} is one of the model's columns, so it cannot be the target"
            )
        return choices.target
    target = survey.find(model.target or "")
    if target is not None:
        return target
    if model.target is None and (labelled or not schema.named):
        excluded = {survey.positions[name] for name in schema.names if name in survey.positions}
        excluded |= choices.left_out
        others = [position for position in survey.used if position not in excluded]
        if len(others) == 1:
            return others[0]
        real = sum(not survey.columns[position].reason_to_ignore for position in survey.used)
        if labelled or real > len(schema.names):
            return survey.guess_target(excluded, model.regression)
    if labelled:
        raise InputError(
            f"{reader.source.name} has no column {shown(model.target or '')}, the model's target; "
            f"name it with --target: its columns are {listing(reader.names)}"
        )
    return None


def names_by_position(survey: Survey, model: Model, labelled: bool) -> list[str] | None:
    """The model's names for the columns of a headerless file, with or without its target."""
    features = list(model.schema.names)
    if not features or not model.schema.named:
        return None
    others = model.notes.get("column_positions") or {model.target or "class": len(features)}
    names = [name for name in features if name not in others]
    for name, position in sorted(others.items(), key=lambda item: item[1]):
        names.insert(position, name)
    target = model.target or "class"
    margin = 0  # blank columns that a stray delimiter added to the first file
    while names[-1] in others and names[-1] not in (target, *model.ignored):
        names.pop()
        margin += 1
    bare = [name for name in names if name != target]
    # Blank columns at the end may be missing values or stray delimiters.
    least, most = survey.used[-1] + 1, len(survey.columns)
    options = [names] if labelled else [names, bare, features]
    fits = [option for option in options if least <= len(option) <= most]
    if not fits:
        without = "" if labelled else f", or {len(bare):,} without the target"
        raise InputError(
            f"{survey.reader.source.name} has no header and {most:,} columns, but the model "
            f"expects {len(names):,}{without}; add a header to match columns by name"
        )
    best = min(fits, key=lambda option: abs(most - len(option) - margin))
    return best + [""] * (most - len(best))


def _is_measurement(survey: Survey, choices: Choices, target: int, classes: Container[str]) -> bool:
    column, whole = survey.columns[target], survey.reader.sample_is_whole
    familiar = sum(cell in classes for cell in column.cells) * 2 > len(column.cells)
    if target in choices.text or familiar or column.declared_text:
        return False
    if column.is_discrete and column.is_measurement(whole):
        survey.count_repeats([target])
    return column.is_measurement(whole)


def _no_classes(column: Column, looks: str) -> str:
    return (
        f"the target {shown(column.name)} looks {looks} ({column.distinct:,} different values in "
        f"{len(column.cells):,} rows); choose another --target, or pass --text "
        f"{shown(column.name)} if these are classes"
    )


def _check_numbers(survey: Survey, choices: Choices, target: int) -> None:
    column = survey.columns[target]
    if target in choices.text:
        raise InputError(f"--text cannot change {shown(column.name)}: a regression needs numbers")
    if column.distinct > 1 and not len(column.numbers):
        raise InputError(
            f"the target {shown(column.name)} holds text such as {shown(column.cells[0])}, but a "
            "regression needs numbers; choose another --target"
        )


def _assign(
    survey: Survey,
    choices: Choices,
    target: int | None,
    task: str,
    known: Mapping[str, Kind | None],
    ignored_before: Mapping[str, str],
    learning: bool = True,
) -> Layout:
    """`known` has the kind of each column that a model has, or None if it has had no value."""
    names, text, keep = survey.reader.names, choices.text, choices.keep | choices.text
    if target is not None and target in choices.ignore:
        raise InputError(f"{shown(names[target])} is the target, so it cannot be ignored")
    if target is not None and target == choices.weight:
        raise InputError(f"{shown(names[target])} cannot be both the target and the weights")
    reasons = {i: ignored_before.get(name) for i, name in enumerate(names) if name not in known}
    reasons |= dict.fromkeys(keep) | dict.fromkeys(choices.left_out, ROW_WEIGHT)
    reasons |= dict.fromkeys(choices.ignore - {choices.weight}, ON_REQUEST)
    rest = [position for position in range(len(names)) if position != target]
    new = [i for i in rest if not (reasons.get(i) or known.get(names[i]))]
    survey.fill_thin_columns(new)
    survey.count_repeats([i for i in new if learning and survey.columns[i].may_repeat_later])
    layout = Layout(None if target is None else names[target], task=task)
    layout.weight = None if choices.weight is None else names[choices.weight]
    features, text_columns = [], set()
    for position in rest:
        name, column = names[position], survey.columns[position]
        kind, reason = known.get(name), reasons.get(position)
        judged = kind is None and position not in keep
        if judged and reason is None and (column.cells or name not in known):
            reason = column.reason_to_ignore
        if kind not in (None, CATEGORY) and position in text:
            held = kind.kind if isinstance(kind, Times) else kind
            raise InputError(f"--text cannot change {shown(name)}: the model knows it as {held}s")
        if reason is None and kind is None:
            kind = CATEGORY if position in text else column.kind if judged else column.written_kind
            if kind in (DATE, TIME):  # only a model that learns has a use for a new one
                kind = Times(kind) if learning else CATEGORY
        if reason is None and isinstance(kind, Times):
            kind = survey.times(position, kind)
            classes = target if judged and task == CLASSIFY else None
            if classes is not None and survey.gives_order_away(position, kind, classes):
                reason = ROW_ORDER
            else:
                layout.times[name] = kind
        if reason is None:
            features.append(name)
            if kind == CATEGORY:
                text_columns.add(name)
                if position in keep - text or survey.has_na_category(position):
                    layout.na_columns.add(name)
        elif not survey.is_margin(position):
            layout.ignored[name] = reason
    return replace(layout, features=tuple(features), text_columns=frozenset(text_columns))
