"""What the plots share: colours, axes, and users' text that stays text."""

import colorsys
import unicodedata
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from evergrow.learners.base import Learner

INK, MUTED, FAINT, ACCENT = "#1d2b2a", "#5c6b69", "#dfe6e4", "#0b7a6b"
WARNING = "#d55e00"
# The first seven are Okabe and Ito's, which stay apart for colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c9bb12"),
    *("#6a3d9a", "#7f5539", "#4d4d4d"),
)
SIZE = (6.0, 4.0)
# Controls, surrogates, line separators and unassigned code points, some of which XML forbids.
UNPRINTABLE = {"Cc", "Cs", "Cn", "Zl", "Zp"}
DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def visible(value: object, longest: int = 200) -> str:
    r"""A label or name on one line, with hidden characters spelled out and a long one cut.

    >>> print(visible("a\nb"), visible("temperature sensor 12", 15))
    a\nb temperature… 12
    """
    text = str(value)
    if len(text) > longest:
        text = f"{text[: longest - 4]}…{text[-3:]}"  # names often differ only at the end
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in UNPRINTABLE or unicodedata.bidirectional(c) in DIRECTION_MARKS
        else c
        for c in text
    )


def literal(value: object, longest: int = 28) -> str:
    """`visible`, for Matplotlib, which would read text between dollar signs as a formula."""
    return visible(value, longest).replace("$", r"\$")


def class_colour(index: int) -> str:
    if index < len(PALETTE):
        return PALETTE[index]
    return to_hex(colorsys.hls_to_rgb(index * 0.381966 % 1, (0.35, 0.5, 0.62)[index % 3], 0.6))


def prepared(ax: Axes | None, x: str = "", y: str = "", size: tuple[float, float] = SIZE) -> Axes:
    """The given axes or new ones, labelled and without a box."""
    if ax is None:
        from matplotlib import pyplot  # it picks a window system, which the page has no use for

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK)
    return ax


def count_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def number_ticks(axis: Any) -> None:
    """For a target in any unit. Long numbers get fewer ticks."""
    longest = max(len(f"{end:,.0f}") for end in axis.get_view_interval())
    axis.set_major_locator(MaxNLocator(5 if longest < 8 else 3, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    axis.grid(color=FAINT)


def percent_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
    axis.grid(color=FAINT)


def ask(learner: Learner, name: str, action: str) -> Any:
    """The answer of a method that only some learners have."""
    if not hasattr(learner, name):
        raise learner.unsupported(action)
    return getattr(learner, name)()
