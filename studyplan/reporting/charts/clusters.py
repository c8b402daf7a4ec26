"""Charts that judge clusters and neighbours: silhouettes, distances and the self-organising map."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from studyplan.reporting.canvas import BLUE, GREY, ORANGE, Drawer, grid, group_style, heading
from studyplan.reporting.charts.scatter import Scatter

_SMALLEST_LABELLED = 0.025


class Silhouettes(Drawer):
    kind = "silhouettes"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        counts, (canvas, (left, right)) = data["counts"], grid(2, 2, height=1.9)
        numbers, kept = counts["clusters"], counts[counts["chosen"]]
        left.vlines(numbers, counts["null_low"], counts["null_high"], color=GREY, linewidth=7, alpha=0.6)
        left.plot(numbers, counts["silhouette"], "o-", color=BLUE, markersize=3.5)
        left.plot(kept["clusters"], kept["silhouette"], "o", color=ORANGE, markersize=9, fillstyle="none")
        apart = counts[~np.isclose(counts["compared"], counts["silhouette"])]
        left.plot(apart["clusters"], apart["compared"], "x", color="black", markersize=4)
        left.margins(y=0.1)
        left.set(xlabel="Clusters", ylabel="Mean silhouette", xlim=(numbers.min() - 0.5, numbers.max() + 0.5))
        left.set_xticks(numbers)
        heading(left, "Number of clusters")
        samples, start, ticks = data["samples"], 0, {}
        for at, (cluster, own) in enumerate(samples.groupby("cluster")):
            widths, edges = np.sort(own["silhouette"])[::-1], start + np.arange(len(own) + 1)
            right.stairs(widths, edges, fill=True, color=group_style(at)[0], rasterized=len(samples) > 500)
            if len(own) >= _SMALLEST_LABELLED * len(samples):
                ticks[edges.mean()] = str(cluster)
            start += len(own)
        right.axhline(0, color="black", linewidth=0.6)
        right.set_xticks(list(ticks), list(ticks.values()))
        right.set(xlabel="Cluster", ylabel="Silhouette", xlim=(0, start))
        heading(right, "Samples")
        return canvas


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
