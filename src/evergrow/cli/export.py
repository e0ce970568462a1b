"""evergrow export: a model as an ONNX file."""

import json
from pathlib import Path

import click

from evergrow.cli.options import json_option
from evergrow.cli.paths import MODEL, OUTPUT, check_output, spare_models, spare_tables
from evergrow.cli.printing import listing, print_facts, print_json
from evergrow.learners import DEFAULT_METHOD


@click.command("export")
@click.argument("model", type=MODEL)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The ONNX file to write.")
@click.option("--float32", is_flag=True, help="Take numbers as float32.  [default: float64]")
@json_option
def command(model: Path, output: Path, float32: bool, as_json: bool) -> None:
    """Write MODEL as ONNX, to predict from raw cells without evergrow.

    A model of numbers alone takes one matrix, X; one with text columns takes an input for each
    column. The outputs are `label` and `probabilities`, or a regression's `prediction`.
    """
    check_output(output, model)
    spare_models(output)
    spare_tables(output)
    from evergrow.model.unwrap import trained_model
    from evergrow.onnx import export
    from evergrow.onnx.graph import type_name

    trained = trained_model(model)
    result, rows = (
        export(trained, output, float32=float32),
        trained.learner.without_reserve().rows_held,
    )
    facts = {entry.key: json.loads(entry.value) for entry in result.metadata_props}
    inputs = {value.name: type_name(value) for value in result.graph.input}
    outputs = {value.name: type_name(value) for value in result.graph.output}
    size = result.ByteSize()
    if as_json:
        sizes = {"bytes": size, "rows_held": rows}
        print_json({"output": output, **sizes, "inputs": inputs, "outputs": outputs, **facts})
        return
    remedy = "; a --predict-only copy has none" * (rows > 0 and trained.method == DEFAULT_METHOD)
    print_facts(
        {
            "wrote": f"{output} ({size:,} bytes)",
            "inputs": listing(f"{name}: {kind}" for name, kind in inputs.items()),
            "outputs": listing(f"{name}: {kind}" for name, kind in outputs.items()),
            "columns": listing(facts["columns"]),
            **({} if trained.regression else {"classes": listing(facts["classes"])}),
            "training rows": f"{rows:,} in the file{remedy}",
        }
    )
