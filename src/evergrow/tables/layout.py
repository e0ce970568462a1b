"""The part that each column of a table plays."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from evergrow.errors import InputError
from evergrow.model.cells import spelling
from evergrow.model.columns.kinds import CATEGORY, NUMBER
from evergrow.model.columns.times import DATE, TIME, Times
from evergrow.model.row_weights import ROW_WEIGHT
from evergrow.tables.columns import EMPTY, ID, ROW_NUMBER, ROW_ORDER
from evergrow.tables.survey import Survey
from evergrow.tables.wording import listing, quote

if TYPE_CHECKING:
    from evergrow.model import Model

ON_REQUEST = "on request"
UNKNOWN = "not in the model"
FORMER_TARGET = "the model's target"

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

    @property
    def ids(self) -> list[str]:
        """The columns that identify a row."""
        return [name for name, reason in self.ignored.items() if reason in (ID, ROW_NUMBER)]

    def record(self, model: "Model") -> None:
        """Note in the model what it must know to read later files the same way."""
        model.target = model.target or self.target
        features = set(self.features)
        earlier = {name: why for name, why in model.ignored.items() if name not in features}
        learned = set(model.schema.names)  # left out of this file only
        learned.add(model.target or "")
        model.ignored = earlier | {n: why for n, why in self.ignored.items() if n not in learned}
        if self.weight is not None:
            model.weight_column = self.weight
        if self.positions:
            model.notes.setdefault("column_positions", self.positions)


@dataclass(frozen=True, slots=True)
class Choices:
    """What the user said about columns, each by name or position."""

    target: str | None = None
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()
    text: Sequence[str] = ()
    weight: str | None = None

    @property
    def left_out(self) -> list[str]:
        """The columns that are neither features nor the target."""
        return [*self.ignore, *filter(None, [self.weight])]


def first_layout(survey: Survey, choices: Choices) -> Layout:
    if not survey.reader.sample:
        raise InputError(f"{survey.reader.source.name} has a header but no rows")
    choices = _with_weight(survey, choices, None)
    if choices.target is None:
        target = survey.guess_target(_locate(survey, [*choices.left_out, *choices.keep]))
    else:
        target = survey.locate(choices.target)
    _check_target(survey, choices, target, ())
    layout = _assign(survey, choices, target, {}, {})
    if not layout.features:
        reasons = "".join(f"; {quote(n)} is ignored ({why})" for n, why in layout.ignored.items())
        way_out = "--keep uses a column anyway" if reasons else "check --delimiter"
        raise InputError(
            f"{survey.reader.source.name} has no column to learn from{reasons[:300]}; {way_out}"
        )
    features = set(layout.features)
    layout.positions = {name: at for name, at in survey.positions.items() if name not in features}
    return layout


def later_layout(survey: Survey, choices: Choices, model: "Model", labelled: bool) -> Layout:
    """The layout of a further file, whose known columns keep the types that the model has."""
    schema, reader = model.schema, survey.reader
    undecided = set(schema.undecided_columns)
    kinds: dict[str, Kind] = dict.fromkeys(schema.names, NUMBER)
    kinds |= dict.fromkeys(schema.text_columns, CATEGORY) | schema.time_columns
    known = {name: kind for name, kind in kinds.items() if name not in undecided}
    choices = _with_weight(survey, choices, model)
    target = _later_target(survey, choices, model, labelled)
    ignored = {name: why for name, why in model.ignored.items() if why != EMPTY}
    if target is not None and model.target and reader.names[target] != model.target:
        ignored[model.target] = FORMER_TARGET  # as a feature it would give the label away
    by_position = not schema.named and not survey.positions.keys() >= set(schema.names)
    if by_position:
        left_out = {target, *_locate(survey, choices.left_out)}
        rest = [position for position in survey.used if position not in left_out]
        if len(rest) > len(schema.names):
            rest = [i for i in rest if not survey.columns[i].reason_to_ignore]
        if len(rest) != len(schema.names):
            raise InputError(
                f"the model learned {len(schema.names):,} columns without names, but "
                f"{reader.source.name} has {len(rest):,}; use --target or --ignore for the others"
            )
        known = {reader.names[i]: kinds[name] for i, name in zip(rest, schema.names, strict=True)}
    layout = _assign(survey, choices, target, known, ignored, undecided, labelled)
    layout.named = not by_position
    layout.known_labels = frozenset(map(str, (*model.labels.learned, *model.labels.declared)))
    categories = {_fold(schema.names[j]): values for j, values in schema.categories.items()}
    exact = {schema.names[j]: values for j, values in schema.categories.items()}
    layout.known_texts = {
        name: list(map(spelling, values))
        for name in layout.text_columns
        if (values := exact.get(name, categories.get(_fold(name))))
    }
    reader.familiar = layout.known_labels.union(*layout.known_texts.values())
    if labelled and target is not None:
        layout.known_texts[reader.names[target]] = sorted(layout.known_labels)
        _check_target(survey, choices, target, layout.known_labels)
    if reader.absent_is_zero and not by_position:
        present = set(layout.features)
        layout.features += tuple(name for name in schema.names if name not in present)
    if not labelled:
        layout.target = layout.weight = None
        # A bad cell in a column that the model will not use is no reason to stop.
        usable = {_fold(name) for name in (*known, *undecided)}
        unknown = {name: UNKNOWN for name in layout.features if _fold(name) not in usable}
        if len(unknown) < len(layout.features):
            layout.features = tuple(name for name in layout.features if name not in unknown)
            layout.ignored |= unknown
    return layout


def _with_weight(survey: Survey, choices: Choices, model: "Model | None") -> Choices:
    """With the file's name for the weight column: the one asked for, or else the model's."""
    names = survey.reader.names
    features = model.schema.names if model else ()
    remembered = survey.reader.weight_column or (model.weight_column if model else None)
    if choices.weight is None:
        found = survey.find(remembered) if remembered else None
        if found is None or names[found] in features or found in _locate(survey, choices.ignore):
            return choices
        name = names[found]
    else:
        name = names[survey.locate(choices.weight)]
        if name != remembered and _fold(name) in map(_fold, features):
            raise InputError(
                f"{quote(name)} is one of the model's columns, so it cannot hold the weights"
            )
    if survey.positions[name] in _locate(survey, [*choices.keep, *choices.text]):
        raise InputError(f"{quote(name)} holds the weights, so it cannot be learned from")
    return replace(choices, weight=name)


def _later_target(survey: Survey, choices: Choices, model: "Model", labelled: bool) -> int | None:
    reader, schema = survey.reader, model.schema
    if choices.target is not None:
        chosen = survey.locate(choices.target)
        if schema.named and reader.names[chosen] in schema.names:
            raise InputError(
                f"{quote(reader.names[chosen])} is one of the model's columns, "
                "so it cannot be the target"
            )
        return chosen
    target = survey.find(model.target or reader.label_column or "")
    if target is not None:
        return target
    if model.target is None and (labelled or not schema.named):
        excluded = {survey.positions[name] for name in schema.names if name in survey.positions}
        excluded |= _locate(survey, choices.left_out)
        others = [position for position in survey.used if position not in excluded]
        if len(others) == 1:
            return others[0]
        real = sum(not survey.columns[position].reason_to_ignore for position in survey.used)
        return survey.guess_target(excluded) if labelled or real > len(schema.names) else None
    if labelled:
        raise InputError(
            f"{reader.source.name} has no column {quote(model.target or '')}, the model's target; "
            f"name it with --target: its columns are {listing(reader.names)}"
        )
    return None


def names_by_position(survey: Survey, model: "Model", labelled: bool) -> list[str] | None:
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


def _check_target(survey: Survey, choices: Choices, position: int, classes: Container[str]) -> None:
    if position in _locate(survey, choices.text):
        return
    column = survey.columns[position]
    familiar = sum(cell in classes for cell in column.cells) * 2 > len(column.cells)
    whole = survey.reader.sample_is_whole
    if familiar or column.declared_text or not column.is_measurement(whole):
        return
    if column.is_text or column.is_whole:
        survey.count_repeats([position])
    if column.is_measurement(whole):
        kind = "like an id" if column.is_text else "continuous"
        raise InputError(
            f"the target {quote(column.name)} looks {kind} ({column.distinct:,} different values "
            f"in {len(column.cells):,} rows), but a classifier needs classes; choose another "
            f"--target, or pass --text {quote(column.name)} if these are classes"
        )


def _locate(survey: Survey, wanted: Iterable[str]) -> set[int]:
    """Positions of the columns named, where one entry may list several with commas."""
    return {
        survey.locate(part)
        for entry in wanted
        for part in ([entry] if survey.find(entry) is not None else entry.split(","))
    }


def _assign(
    survey: Survey,
    choices: Choices,
    target: int | None,
    known: dict[str, Kind],
    ignored_before: dict[str, str],
    undecided: Container[str] = (),
    learning: bool = True,
) -> Layout:
    """`known` has the kind of each column that a model already has."""
    names = survey.reader.names
    ignore, text = _locate(survey, choices.ignore), _locate(survey, choices.text)
    keep = _locate(survey, choices.keep) | text
    if target in ignore:
        raise InputError(f"{quote(names[target])} is the target, so it cannot be ignored")
    if target is not None and names[target] == choices.weight:
        raise InputError(f"{quote(names[target])} cannot be both the target and the weights")
    known_any_case = {_fold(name): kind for name, kind in known.items()}
    ignored_any_case = {_fold(name): why for name, why in ignored_before.items()}
    rest = [position for position in range(len(names)) if position != target]
    settled = known_any_case.keys() | ignored_any_case.keys()
    new = [i for i in rest if i not in ignore and _fold(names[i]) not in settled]
    survey.fill_thin_columns(new)
    survey.count_repeats([i for i in new if learning and survey.columns[i].may_repeat_later])
    layout = Layout(None if target is None else names[target], weight=choices.weight)
    features, text_columns = [], set()
    for position in rest:
        name, column = names[position], survey.columns[position]
        kind = known.get(name, known_any_case.get(_fold(name)))
        judged, reason = kind is None and position not in keep, None
        if name == choices.weight:
            reason = ROW_WEIGHT
        elif position in ignore:
            reason = ON_REQUEST
        elif name in ignored_before and name not in known and position not in keep:
            reason = ignored_before[name]
        elif judged:
            reason = ignored_any_case.get(_fold(name)) or column.reason_to_ignore
            reason = None if reason == EMPTY and name in undecided else reason
        if kind not in (None, CATEGORY) and position in text:
            held = kind.kind if isinstance(kind, Times) else kind
            raise InputError(f"--text cannot change {quote(name)}: the model knows it as {held}s")
        if reason is None and kind is None:
            kind = CATEGORY if position in text else column.kind if judged else column.written_kind
            if kind in (DATE, TIME):  # only a model that learns has a use for a new one
                kind = Times(kind) if learning else CATEGORY
        if reason is None and isinstance(kind, Times):
            kind = survey.times(position, kind)
            if judged and target is not None and survey.gives_order_away(position, kind, target):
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


def _fold(name: str) -> str:
    return " ".join(name.split()).casefold()
