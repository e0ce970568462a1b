from dataclasses import fields

import click
from click.testing import CliRunner

from evergrow.cli.reading import Reading, reading_options
from evergrow.tables import ReadOptions


@click.command()
@click.argument("data")
@reading_options
def show(data, reading: Reading):
    assert set(reading.options) == {field.name for field in fields(ReadOptions)} - {"header_has"}
    with reading.open(data) as table:
        layout = reading.layout(table)
        batch = table.read(layout)
    click.echo((layout.features, batch.values.tolist(), batch.labels.tolist()))


def test_the_command_line_reaches_every_option():
    options = "--skip-rows 1 --no-header --delimiter tab --decimal , --missing=-9 --ignore 3"
    result = CliRunner().invoke(
        show,
        ["-", "--target", "first", "--na-label", *options.split()],
        input="a\tb\tc\nNA\t1,200\t5\nEU\t-9\t6\n",
        catch_exceptions=False,
    )
    assert result.output == "(('column2',), [[1.2], [nan]], ['NA', 'EU'])\n"
