"""Scatter panels, coloured by a grouping or a number. `record.scatter` builds their data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from studyplan.reporting.canvas import (
    BLUE,
    GREY,
    KEY_WIDTH,
    MOST_VECTOR_POINTS,
    Drawer,
    grid,
    group_style,
    heading,
    label,
    legend,
    short_name,
)

_MOST_NAMED = 8
_SHADES = 9


class Scatter(Drawer):
    kind = "scatter"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        points = data["points"]
        coloured = (points["group"] != "").any() or points["value"].notna().any()
        canvas, axes = grid(len(data["panels"]), 2, 1.9, key=KEY_WIDTH if coloured else 0.0)
        for at, (panel, texts) in enumerate(zip(axes, data["panels"].to_dict("records"), strict=True)):
            draw_points(panel, points[points["panel"] == at])
            heading(panel, texts["title"])
            panel.set(xlabel=label(texts["x_label"], 36), ylabel=label(texts["y_label"], 28))
        return canvas


def draw_points(panel: Axes, points: pd.DataFrame) -> None:
    """One panel's points, with their legend on its right."""
    x, y = points["x"].to_numpy(), points["y"].to_numpy()
    size = float(np.clip(42 / np.sqrt(max(len(points), 1)), 1.8, 4.5))

    def marks(rows: np.ndarray, colour: object, marker: str = "o") -> Line2D:
        style: dict[str, Any] = {"color": colour, "markersize": size, "markeredgewidth": 0, "alpha": 0.85}
        return panel.plot(x[rows], y[rows], marker, rasterized=len(x) > MOST_VECTOR_POINTS, **style)[0]

    groups, values = points["group"].to_numpy(), points["value"].to_numpy()
    plain = (groups == "") & np.isnan(values)
    key: dict[str, Line2D] = {}
    if plain.any():
        unknown = marks(plain, BLUE if plain.all() else GREY)
    for at, group in enumerate(dict.fromkeys(groups[groups != ""])):
        key[group] = marks(groups == group, *group_style(at))
    if not np.isnan(values).all():
        key = {text: marks(rows, colour) for text, rows, colour in _shades(values)}
    if key:
        legend(panel, [*key.items(), *([("unknown", unknown)] if plain.any() else [])], 4.5 / size)
    middle = np.mean(panel.get_xlim())
    for point in points[points["named"]].head(_MOST_NAMED).to_dict("records"):
        side = -1 if point["x"] > middle else 1
        panel.annotate(
            short_name(point["name"], 16),
            (point["x"], point["y"]),
            (3 * side, 2),
            textcoords="offset points",
            fontsize=6,
            ha="left" if side > 0 else "right",
        )


def _shades(values: np.ndarray) -> list[tuple[str, np.ndarray, object]]:
    """Equal steps of a number, each with its lowest value, rows and colour: far cheaper than a colour bar."""
    low, high = np.nanmin(values), np.nanmax(values)
    steps = np.minimum((values - low) / ((high - low) or 1.0) * _SHADES // 1, _SHADES - 1)
    return [
        (
            f"≥ {np.format_float_positional(values[steps == step].min(), 4, fractional=False, trim='-')}",
            steps == step,
            colormaps["viridis"](0.92 * step / (_SHADES - 1)),
        )
        for step in np.unique(steps[~np.isnan(steps)])
    ]
