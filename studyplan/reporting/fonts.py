"""Embeds the fonts that matplotlib ships, so that page and PDF look the same on any machine."""

import base64
import io
from pathlib import Path

import matplotlib as mpl
from fontTools import subset

_FACES = (
    ("Report", 400, "DejaVuSans.ttf"),
    ("Report", 700, "DejaVuSans-Bold.ttf"),
    ("Report Mono", 400, "DejaVuSansMono.ttf"),
)


def font_faces(text: str) -> str:
    """CSS that holds each font, cut down to the characters of the text."""
    options = subset.Options(
        hinting=False, layout_features=[], drop_tables=["FFTM", "MATH", "GSUB", "GPOS", "GDEF", "kern"]
    )
    rules = []
    for family, weight, file in _FACES:
        font = subset.load_font(Path(mpl.get_data_path(), "fonts", "ttf", file), options)
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes={*range(32, 127), *map(ord, set(text))})
        subsetter.subset(font)
        buffer = io.BytesIO()
        font.save(buffer)
        font.close()
        source = f"url(data:font/ttf;base64,{base64.b64encode(buffer.getvalue()).decode()})"
        rules.append(f'@font-face {{ font-family: "{family}"; font-weight: {weight}; src: {source}; }}')
    return "\n".join(rules)
