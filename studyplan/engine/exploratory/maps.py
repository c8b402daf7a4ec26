"""Shows embeddings and self-organising maps."""

import numpy as np
import pandas as pd

from studyplan.engine.exploratory.scene import Item, Scene, numbered
from studyplan.methods.explore.embeddings import Embedding
from studyplan.methods.explore.som import Lattice
from studyplan.numerics.arrays import Floats, Ints
from studyplan.record.scatter import scatter
from studyplan.wording import counted

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_NODE_RADIUS = 0.42


def show_embedding(scene: Scene, name: str, found: Embedding) -> list[Item]:
    summary = (
        f"The map keeps {found.kept:.0%} of each sample's {counted(found.neighbours, 'nearest neighbour')}; a random "
        f"one would keep {found.neighbours / (len(scene.space) - 1):.0%}. {found.reading} The coordinates are in "
        f"{scene.sample_table(name, numbered('dimension', found.points))}."
    )
    panels = scene.panels(found.points, [f"{found.axis} 1", f"{found.axis} 2"])
    return [summary, scatter(scene.exhibits, name, "The samples in the map.", panels)]


def show_lattice(scene: Scene, name: str, found: Lattice) -> list[Item]:
    nodes = found.nodes + 1
    columns, rows = nodes[found.homes].T
    summary = (
        f"The samples fill {len(np.unique(found.homes))} of the {len(nodes)} nodes, which account for "
        f"{found.explained:.0%} of the variance. For {found.torn:.0%} of them the two nearest nodes do not touch, "
        "which tells how folded the map is. Nodes are not clusters: any data fill them. Each sample's node is in "
        f"{scene.sample_table(name, {'column': columns, 'row': rows})}."
    )
    caption = (
        "Each square is a node, and the darker it is, the farther it lies from those beside it: dark ridges part "
        "unlike samples. A sample's place within its square means nothing."
    )
    panels = scene.panels(nodes[found.homes] + _spread(found.homes), ["Column", "Row"])
    ridges = pd.DataFrame({"column": nodes[:, 0], "row": nodes[:, 1], "distance": found.ridges})
    return [summary, scene.scatter_with("lattice", name, caption, panels, nodes=ridges)]


def _spread(homes: Ints) -> Floats:
    """Offsets that lay the samples of each node out in a spiral."""
    turn = pd.Series(homes).groupby(homes).cumcount().to_numpy()
    radius = _NODE_RADIUS * np.sqrt(turn / np.bincount(homes).max())
    return np.column_stack([radius * np.cos(_GOLDEN_ANGLE * turn), radius * np.sin(_GOLDEN_ANGLE * turn)])
