"""The running sums of gene sets down the ranked genes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from studyplan.reporting.canvas import BLUE, GREY, Drawer, grid, guide, heading, label

_LONGEST_TITLE = 35


class Enrichment(Drawer):
    kind = "enrichment"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        canvas, axes = grid(len(data["panels"]), 2, 1.75)
        for at, (panel, about) in enumerate(zip(axes, data["panels"].to_dict("records"), strict=True)):
            walk, genes = data["walks"][data["walks"]["panel"] == at], about["genes"]
            positions = walk["position"].to_numpy()
            x = np.concatenate([[0], np.column_stack([positions, positions + 1]).ravel(), [genes]])
            y = np.concatenate([[0], walk[["before", "after"]].to_numpy().ravel(), [0]])
            room = max(np.ptp(y), 0.1)
            guide(panel, 0)
            if 0 < about["positive"] < genes:
                panel.axvline(about["positive"], color=GREY, linewidth=0.6, linestyle=":")
            panel.plot(x, y, color=BLUE, linewidth=1.2, clip_on=False)
            # One broken line, since hundreds of separate ones slow the PDF.
            heights = np.tile([y.min() - 0.22 * room, y.min() - 0.08 * room, np.nan], len(positions))
            panel.plot(np.repeat(positions + 0.5, 3), heights, color="black", linewidth=0.4)
            heading(panel, label(about["title"], _LONGEST_TITLE), _LONGEST_TITLE)
            panel.set(xlim=(-0.01 * genes, 1.01 * genes), xlabel="rank of the gene", ylabel="running sum")
        return canvas
