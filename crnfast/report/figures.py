"""Plots as images that a page can hold in itself."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 9.6
STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#7b8591",
    "axes.titlesize": "medium",
    "axes.formatter.limits": (-4, 7),
    # The browser draws the text, with fonts for any script. The salt makes equal plots equal bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "crnfast",
}


def picture(draw: Callable[["Figure"], object], height: float) -> str:
    """The address of an image of what `draw` puts in a figure, whatever the user's matplotlib settings."""
    from matplotlib import style
    from matplotlib.figure import Figure

    image = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((WIDTH, height), layout="constrained")
        draw(figure)
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def plotted(plot: Callable[["Axes"], object], height: float = 3.0) -> str:
    return picture(lambda figure: plot(figure.add_subplot()), height)
