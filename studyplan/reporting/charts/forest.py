"""Each cohort's effect and the pooled ones, one panel a feature."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from studyplan.reporting.canvas import BLUE, GREY, ORANGE, PAGE_WIDTH, Drawer, heading, placed, short_name

_NAMES, _BETWEEN = 1.35, 0.2


class Forest(Drawer):
    kind = "forest"

    def draw(self, data: dict[str, pd.DataFrame], labels: dict[str, str]) -> Canvas:
        features = data["lines"].groupby("feature", sort=False)
        height, step = 0.17 * features.size().max() + 0.1, (PAGE_WIDTH - _NAMES) / max(len(features), 2)
        boxes = [(_NAMES + at * step, 0.42, step - _BETWEEN, height) for at in range(len(features))]
        canvas, axes = placed(PAGE_WIDTH, height + 0.68, boxes)
        for panel, (feature, lines) in zip(axes, features, strict=True):
            rows, pooled = np.arange(len(lines)), lines["pooled"].to_numpy()
            panel.axvline(0, color=GREY, linewidth=0.6)
            panel.hlines(rows, lines["low"], lines["high"], colors=np.where(pooled, ORANGE, BLUE).tolist(), linewidth=1)
            for own, marker, colour in ((~pooled, "s", BLUE), (pooled, "D", ORANGE)):
                panel.plot(lines["effect"][own], rows[own], marker, color=colour, markersize=3.5)
            names = [short_name(name, 20) if panel is axes[0] else "" for name in lines["cohort"]]
            panel.set_yticks(rows, names)
            panel.set(ylim=(len(lines) - 0.4, -0.6), xlabel=labels["effect"].capitalize())
            heading(panel, str(feature), int(13 * step))
        return canvas
