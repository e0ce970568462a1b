"""The options that ask more about each row than its label."""

import click

from evergrow.cli.options import with_options

# The names of the arguments are the fields of `Questions`.
question_options = with_options(
    [
        click.option("--probabilities", is_flag=True, help="Add the probability of each class."),
        click.option(
            "--coverage",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            metavar="SHARE",
            help="Add a set of classes, or a range, that holds the truth this often, such as 0.9.",
        ),
        click.option("--novelty", is_flag=True, help="Add how unlike the learned rows it is."),
        click.option("--worth-labelling", is_flag=True, help="Add how much its label would teach."),
        click.option("--explain", is_flag=True, help="Add the columns that decided."),
        click.option(
            "--similar",
            type=int,
            metavar="COUNT",
            help="Add so many of the nearest training rows, with their values and labels.",
        ),
        click.option(
            "--threshold",
            type=float,
            metavar="P",
            help="Predict the positive class wherever its probability is at least this.",
        ),
        click.option(
            "--positive",
            metavar="CLASS",
            help="The class for --threshold.  [default: the rarer of two]",
        ),
        click.option(
            "--abstain",
            type=click.FloatRange(0, 1, min_open=True),
            metavar="CONFIDENCE",
            help="Give no prediction where its probability is below this, such as 0.8.",
        ),
    ]
)
