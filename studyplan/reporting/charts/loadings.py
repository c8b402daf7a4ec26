"""Charts of components and factors: the scree plot with the largest loadings, and the biplot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from studyplan.reporting.canvas import BLUE, GREY, ORANGE, Drawer, grid, heading, short_name
from studyplan.reporting.charts.scatter import Scatter

_NAME_ROOM = 0.2
"""Of a panel's width, besides the margin that it has anyway."""
_ARROW_REACH = 0.85


class Scree(Drawer):
    kind = "scree"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        values, bars = data["values"], list(data["loadings"].groupby("axis", sort=False))
        canvas, (scree, *others) = grid(1 + len(bars), 3)
        ranks = np.arange(1, len(values) + 1)
        scree.plot(ranks, values["value"], "o-", color=BLUE, markersize=3)
        scree.plot(ranks, values["threshold"], "--", color="black", linewidth=0.8)
        scree.set(xlabel=labels["x"], ylabel=labels["y"], ylim=(0, None))
        scree.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        heading(scree, "Scree plot")
        for panel, (axis, own) in zip(others, bars, strict=True):
            _bars(panel, own)
            heading(panel, str(axis))
        return canvas


def _bars(panel: Axes, loadings: pd.DataFrame) -> None:
    left, bottom, width, height = panel.get_position().bounds
    panel.set_position((left + _NAME_ROOM * width, bottom, (1 - _NAME_ROOM) * width, height))
    places = -np.arange(len(loadings))
    panel.barh(places, loadings["loading"], color=np.where(loadings["loading"] > 0, ORANGE, BLUE))
    panel.axvline(0, color="black", linewidth=0.6)
    panel.set_yticks(places, [short_name(name, 14) for name in loadings["feature"]], fontsize=6)
    panel.tick_params(axis="y", length=0)
    panel.locator_params(axis="x", nbins=3)
    panel.xaxis.set_major_formatter("{x:.3g}")
    panel.tick_params(axis="x", labelsize=7)
    panel.set_xlabel("Loading")


class Biplot(Scatter):
    """The last panel gets the arrows. Their names stand where its legend would, in the order of their tips."""

    kind = "biplot"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        canvas, arrows = super().draw(data, labels), data["arrows"].sort_values("y")
        panel, points = canvas.axes[-1], data["points"][["x", "y"]].abs().max().to_numpy()
        if panel.get_position().x1 > 0.95:
            panel.set_position(panel.get_position().shrunk(0.68, 1))
        for layer in panel.lines:
            layer.set_color(GREY)
        tips = arrows[["x", "y"]].to_numpy()
        tips = tips * _ARROW_REACH / (np.abs(tips) / points).max()
        panel.update_datalim(tips)
        panel.autoscale_view()
        head = {"arrowstyle": "-|>", "color": ORANGE, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 6, "linewidth": 0.9}
        leader = {"arrowstyle": "-", "color": "black", "linewidth": 0.3, "linestyle": ":", "relpos": (0, 0.5)}
        for name, tip, height in zip(arrows["feature"], tips, np.linspace(0.1, 0.9, len(tips)), strict=True):
            panel.annotate("", tip, (0, 0), arrowprops=head)
            text = short_name(name, 14)
            panel.annotate(text, tip, (1.03, height), textcoords="axes fraction", fontsize=6, arrowprops=leader)
        return canvas
