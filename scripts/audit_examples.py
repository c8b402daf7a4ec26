"""Writes the made-up data of the examples `serum-spectra` and `chemosensitivity`."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

EXAMPLES = Path(__file__).parent.parent / "plans/examples"


def write_matrix(matrix: pd.DataFrame, file: Path) -> None:
    matrix.to_csv(file, float_format="%.2f", compression={"method": "gzip", "mtime": 0})


def serum_spectra(folder: Path) -> None:
    """No feature knows of the disease. Controls were run first, and the baseline rose before the cases were."""
    rng = np.random.default_rng(1)
    ids, is_case = [f"S{number:02d}" for number in range(1, 61)], np.arange(60) >= 30
    masses = np.arange(100, 6100, 10)
    centres = np.arange(1200, 6000, 200)
    peaks = np.exp(-(((masses[:, None] - centres) / 45) ** 2)) @ rng.uniform(3, 7, len(centres))
    baseline = 0.55 * np.exp(-peaks)[:, None] * is_case
    values = 3 + peaks[:, None] + baseline + rng.normal(0, 0.4, (len(masses), len(ids)))
    features = pd.Index([f"mz{mass}" for mass in masses], name="feature")
    write_matrix(pd.DataFrame(values, features, ids), folder / "matrix.csv.gz")
    days = np.repeat(["2020-03-02", "2020-03-03", "2020-04-06", "2020-04-07"], 15)
    sheet = pd.DataFrame({"sample": ids, "group": np.where(is_case, "cancer", "control"), "acquired": days})
    sheet.to_csv(folder / "samples.csv", index=False)


def chemosensitivity(folder: Path) -> None:
    """40 genes do predict the response. The list is off by one row, and the test set has copies and swapped labels."""
    rng = np.random.default_rng(2)
    genes = pd.Index([f"G{number:04d}" for number in range(1, 801)], name="gene")
    levels, effects = rng.normal(8, 1.5, len(genes)), np.zeros(len(genes))
    effects[rng.choice(len(genes) - 1, 40, replace=False)] = rng.choice([-1.0, 1.0], 40)

    def cohort(prefix: str, size: int) -> tuple[pd.DataFrame, pd.Series]:
        ids, resists = [f"{prefix}{number:02d}" for number in range(1, size + 1)], np.arange(size) % 2 == 1
        values = levels[:, None] + 0.9 * np.outer(effects, resists) + rng.normal(0, 1, (len(genes), size))
        labels = pd.Series(np.where(resists, "resistant", "sensitive"), pd.Index(ids, name="sample"), name="response")
        return pd.DataFrame(values, genes, ids).round(2), labels

    training, labels = cohort("L", 40)
    write_matrix(training, folder / "matrix.csv.gz")
    labels.to_csv(folder / "samples.csv")
    groups = (training.loc[:, labels == label] for label in ("resistant", "sensitive"))
    leading = np.argsort(stats.ttest_ind(*groups, axis=1, equal_var=False).pvalue)[:20]
    (folder / "signature.txt").write_text("".join(f"{gene}\n" for gene in genes[leading + 1]), encoding="utf-8")

    test, labels = cohort("P", 30)
    labels = labels.map({"resistant": "sensitive", "sensitive": "resistant"})
    test[["P27", "P28", "P29"]] = test[["P01", "P02", "P04"]].to_numpy()
    write_matrix(test, folder / "test-matrix.csv.gz")
    labels.to_csv(folder / "test-samples.csv")


for write in (serum_spectra, chemosensitivity):
    (own := EXAMPLES / write.__name__.replace("_", "-")).mkdir(exist_ok=True)
    write(own)
