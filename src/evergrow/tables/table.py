"""One or more files as a table that is read in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evergrow.errors import InputError
from evergrow.model.batch import Batch
from evergrow.model.cells import look, shown
from evergrow.model.columns.numbers import as_number
from evergrow.tables.batching import read_batches
from evergrow.tables.formats import open_reader
from evergrow.tables.layout import Choices, Layout, first_layout, later_layout, names_by_position
from evergrow.tables.options import ReadOptions
from evergrow.tables.reader import BAD_ROWS, Reader
from evergrow.tables.source import Location, Source, expand
from evergrow.tables.spellings import Spellings
from evergrow.tables.survey import Survey, by_name

if TYPE_CHECKING:
    from evergrow.model import Model


@contextmanager
def open_table(
    location: Location | Iterable[Location], options: ReadOptions | None = None
) -> Iterator[Table]:
    """Open a file, `-` for standard input, or a pattern or list of files with the same columns."""
    with ExitStack() as cleanup:
        yield Table(expand(location), options or ReadOptions(), cleanup)


@dataclass(frozen=True, slots=True)
class _Passes:
    start: Callable[[], Iterator[Batch]]

    def __iter__(self) -> Iterator[Batch]:
        return self.start()


class Table:
    """Made by `open_table`. The first file decides the names and types of the columns."""

    def __init__(self, paths: list[str], options: ReadOptions, cleanup: ExitStack) -> None:
        if not paths:
            raise InputError("no file was given")
        self.paths = paths
        self._use(open_reader(Source(paths[0], options.encoding, cleanup), options))
        self._later: dict[int, tuple[list[str], int]] = {}  # notes and bad rows, by file

    @property
    def name(self) -> str:
        return self._first.source.name

    @property
    def options(self) -> ReadOptions:
        """Those given, and any that choosing a layout has settled."""
        return self._first.options

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._first.names)

    @property
    def progress(self) -> float:
        """How much of the current pass is done, from 0 to 1."""
        index, reader = self._current
        return (index + reader.source.progress) / len(self.paths)

    @property
    def notes(self) -> list[str]:
        """What the user should hear about how the table was read. It grows during a pass."""
        later = [note for notes, _ in self._later.values() for note in notes]
        return self._first.notes + later

    @property
    def rows_skipped(self) -> int:
        """How many rows `skip_bad_rows` left out."""
        return self._first.skipped[BAD_ROWS] + sum(count for _, count in self._later.values())

    def column(self, wanted: str) -> str:
        """The name of the column given by name, position from 1, `first` or `last`."""
        return self._first.names[self._survey.locate(wanted)]

    def layout(
        self,
        target: str | None = None,
        keep: Sequence[str] = (),
        ignore: Sequence[str] = (),
        text: Sequence[str] = (),
        weight: str | None = None,
        task: str | None = None,
    ) -> Layout:
        """Decide what each column is, for a new model. Without `task`, the target decides it."""
        if target is not None and target.lower() not in ("first", "last"):
            self._seek([target])
        choices = Choices(self._survey, target, weight, keep, ignore, text)
        layout = first_layout(self._survey, choices, task)
        if not self._first.has_header:
            self._first.remark("no header: the columns are called column1, column2 and so on")
        return layout

    def layout_for(
        self,
        model: Model,
        target: str | None = None,
        keep: Sequence[str] = (),
        ignore: Sequence[str] = (),
        text: Sequence[str] = (),
        labelled: bool = True,
        weight: str | None = None,
    ) -> Layout:
        """Match the columns to a model's. Unless `labelled`, no labels are needed or read.

        Without `weight`, the model's own column of weights is used if the table has it.
        """
        self._settle_header(model)
        if model.schema.named:
            self._seek(model.schema.names)
        self._adopt_names(model, labelled)
        choices = Choices(self._survey, target, weight, keep, ignore, text)
        layout = later_layout(self._survey, choices, model, labelled)
        if target is None and layout.target and model.target not in (None, layout.target):
            self._first.remark(f"took {shown(layout.target)} for the target {model.target!r}")
        return layout

    def keep_gaps(self) -> None:
        """Read an empty row between others as missing cells, so that answers line up with rows."""
        self._first.keeps_gaps = True

    def batches(self, layout: Layout, first: int = 0) -> Iterable[Batch]:
        """The rows in batches of bounded size. Each iteration is a fresh pass over the files,
        from `paths[first]` on."""
        return _Passes(lambda: (batch for batch, _ in self.batches_with(layout, (), first)))

    def batches_with(
        self, layout: Layout, columns: Sequence[str], first: int = 0
    ) -> Iterator[tuple[Batch, dict[str, list[str]]]]:
        """One pass, with the text of some columns beside each batch."""
        names = [self.column(wanted) for wanted in columns]
        self._current = 0, self._first
        if first == 0:
            yield from read_batches(self._first, self._survey.positions, layout, names)
        for index in range(max(first, 1), len(self.paths)):
            with ExitStack() as cleanup:
                source = Source(self.paths[index], self.options.encoding, cleanup)
                reader = open_reader(source, self.options)
                reader.keeps_gaps, reader.familiar = self._first.keeps_gaps, self._first.familiar
                self._current = index, reader
                positions = self._match_part(reader, layout, names)
                yield from read_batches(reader, positions, self._with_first_texts(layout), names)
                notes = [f"{source.name}: {note}" for note in reader.notes]
                self._later[index] = notes, reader.skipped[BAD_ROWS]

    def read(self, layout: Layout) -> Batch:
        """The whole table, in memory."""
        if not (batches := list(self.batches(layout))):
            raise InputError(f"{self.name} has no rows")
        return Batch.concatenate(batches)

    def _use(self, reader: Reader) -> None:
        self._first, self._survey, self._current = reader, Survey(reader), (0, reader)

    def _adopt_names(self, model: Model, labelled: bool) -> None:
        """Give the model's names to columns that have none, or that only look the same."""
        reader = self._first
        names = None if reader.has_header else names_by_position(self._survey, model, labelled)
        if names:
            reader.unnamed.clear()
            reader.set_names(names)
            self._first.remark("no header: the columns are matched to the model's by position")
        known = [*model.ignored, *filter(None, [model.target]), *model.schema.names]
        respelled = _respelled(reader, known)
        if names or respelled != reader.names:
            reader.names = respelled
            self._use(reader)

    def _settle_header(self, model: Model) -> None:
        """A few rows may not show whether the first is a header; the model's names do."""
        reader = self._first
        if self.options.header is not None or not reader.header_is_guessed:
            return
        known = {name.casefold() for name in model.schema.names}
        first = reader.names if reader.has_header else next(iter(reader.sample), ())
        matches = sum(cell.casefold() in known for cell in first)
        if reader.has_header:
            wrong = not matches and "column2" in known | {model.target, *model.ignored}
            wrong = wrong and len(reader.sample) < 10
        else:
            wrong = matches * 2 > max(len(known), 1) and len(set(first)) == len(first)
        if wrong:
            options = replace(self.options, header=not reader.has_header)
            self._use(open_reader(reader.source, options))

    def _seek(self, names: Sequence[str]) -> None:
        """If the header has none of the names, try another row or sheet that has the first word."""
        reader = self._first
        found = {name.casefold() for name in reader.names}
        word = next((name for name in names if as_number(name) is None), None)
        if word and reader.header_is_guessed and found.isdisjoint(map(str.casefold, names)):
            with suppress(InputError):
                other = open_reader(reader.source, replace(self.options, header_has=word))
                if word.casefold() in map(str.casefold, other.names):
                    self._use(other)

    def _match_part(self, reader: Reader, layout: Layout, carried: list[str]) -> dict[str, int]:
        """Where a further file has the columns of the first."""
        first, name = self._first, reader.source.name
        if not reader.has_header:
            if len(reader.names) != len(first.names):
                raise InputError(
                    f"{name} has {len(reader.names):,} columns, {self.name} {len(first.names):,}"
                )
            return self._survey.positions
        reader.names = _respelled(reader, first.names)
        survey, meant = Survey(reader), by_name(reader.names, first.names)
        positions = {its: survey.positions[n] for n, its in meant.items()} | survey.positions
        features = () if reader.absent_is_zero else layout.features
        needed = [*features, *carried, layout.target, layout.weight]
        if absent := [column for column in needed if column and column not in positions]:
            raise InputError(f"{name} lacks the column {shown(absent[0])} that {self.name} has")
        if extra := sorted(set(survey.used) - {positions.get(name) for name in first.names}):
            reader.remark(
                f"left out {len(extra):,} columns that {self.name} lacks, "
                f"such as {shown(reader.names[extra[0]])}"
            )
        return positions

    def _with_first_texts(self, layout: Layout) -> Layout:
        """For a further file, the labels and categories of the first count as known too."""
        texts = {
            column.name: [*layout.known_texts.get(column.name, ()), *column.cells]
            for column in self._survey.columns
            if column.name in layout.text_columns or column.name == layout.target
        }
        return replace(layout, known_texts=texts)


def _respelled(reader: Reader, known: Sequence[str]) -> list[str]:
    """The file's names, but a known one where it differs only in spaces or composed accents."""
    spellings, present = Spellings(known, reader), set(reader.names)
    absent = {look(name): name for name in known if name not in present}
    for name in reader.names:
        spellings.refuse_misreading(name)
    return [n if n in spellings.known else absent.pop(look(n), n) for n in reader.names]
