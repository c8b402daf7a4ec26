"""The studies of `wide_studies.py` in each format that studyplan reads."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from studies import Sections
from wide_studies import matrix_of, written


def saved_as(form: str, folder: Path, samples: int, features: int, kind: str) -> Sections:
    """The sections that name the files."""

    def write(path: Path) -> None:
        pyarrow.csv.write_csv(pa.Table.from_pandas(matrix_of(kind, samples, features).reset_index()), path)

    return {"data": {"matrix": {"file": written(folder / f"{kind}.{form}", write)}}}
