"""Charts that judge clusters and neighbours: silhouettes, distances and the self-organising map."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from studyplan.reporting.canvas import BLUE, GREY, ORANGE, Drawer, grid, group_style, heading
from studyplan.reporting.charts.scatter import Scatter

_SMALLEST_LABELLED = 0.05


class Silhouettes(Drawer):
    kind = "silhouettes"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        counts = data["counts"]
        compared = bool(counts["separation"].notna().any())
        canvas, axes = grid(2 + compared, 3, height=1.9)
        _by_number(axes[0], counts, "silhouette", "Mean silhouette", "Number of clusters")
        if compared:
            axes[1].vlines(counts["clusters"], counts["null_low"], counts["null_high"], GREY, linewidth=6, alpha=0.6)
            _by_number(axes[1], counts, "separation", "Variance between", "Against no clusters")
        _by_sample(axes[-1], data["samples"])
        return canvas


def _by_number(panel: Axes, counts: pd.DataFrame, column: str, name: str, title: str) -> None:
    numbers, kept = counts["clusters"], counts[counts["chosen"]]
    panel.plot(numbers, counts[column], "o-", color=BLUE, markersize=3)
    panel.plot(kept["clusters"], kept[column], "o", color=ORANGE, markersize=8, fillstyle="none")
    panel.margins(y=0.1)
    panel.set(xlabel="Clusters", ylabel=name, xlim=(numbers.min() - 0.5, numbers.max() + 0.5))
    panel.set_xticks(numbers[:: 1 + len(numbers) // 10])
    panel.yaxis.set_major_formatter("{x:.3g}")
    heading(panel, title)


def _by_sample(panel: Axes, samples: pd.DataFrame) -> None:
    start, ticks = 0, {}
    for at, (cluster, own) in enumerate(samples.groupby("cluster")):
        widths, edges = np.sort(own["silhouette"])[::-1], start + np.arange(len(own) + 1)
        panel.stairs(widths, edges, fill=True, color=group_style(at)[0], rasterized=len(samples) > 500)
        if len(own) >= _SMALLEST_LABELLED * len(samples):
            ticks[edges.mean()] = str(cluster)
        start += len(own)
    panel.axhline(0, color="black", linewidth=0.6)
    panel.set_xticks(list(ticks), list(ticks.values()))
    panel.set(xlabel="Cluster", ylabel="Silhouette", xlim=(0, start))
    heading(panel, "Samples")


class Distances(Drawer):
    kind = "distances"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        bins, (canvas, (panel,)) = data["histogram"], grid(1, 2, height=1.8)
        edges = [0, *bins["to"]]
        panel.stairs(bins["pairs"], edges, fill=True, color=GREY, label="all pairs")
        panel.stairs(bins["nearest"], edges, color=ORANGE, linewidth=1.2, label="nearest neighbours")
        panel.set(xlabel="Euclidean distance", ylabel="Share", xlim=(0, None))
        panel.legend(loc="upper left")
        return canvas


class Lattice(Scatter):
    kind = "lattice"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        canvas, ridges = super().draw(data, labels), data["nodes"].pivot(index="row", columns="column")
        edges, values = np.arange(len(ridges) + 1) + 0.5, ridges.to_numpy()
        # The darkest square stays light enough for the points on it.
        shades = {
            "cmap": "Greys",
            "vmin": 0.8 * values.min(),
            "vmax": values.max() + 1.3 * (values.max() - 0.8 * values.min()),
        }
        for panel in canvas.axes:
            panel.pcolormesh(edges, edges, values, edgecolors="white", linewidth=0.5, zorder=0, **shades)
            panel.set(xlim=edges[[0, -1]], ylim=edges[[0, -1]])
            panel.locator_params(integer=True)
        return canvas
