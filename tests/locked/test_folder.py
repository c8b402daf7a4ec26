"""The files of `model/`: what they hold, and that damage is an error."""

import json
import shutil

import numpy as np
import pytest

import studyplan
from studyplan.record import model_folder
from tests.locked_support import RIDGE, cohort, locked, scores
from tests.support import Study

SHEET, MATRIX = cohort(6, seed=5)
PLAN = {"preprocess": "standardize", "model": {"select": {"method": "welch", "top": 5}, "learner": RIDGE}}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("locked")).files(*cohort())
    locked(study, PLAN)
    return study.folder / "model"


@pytest.fixture
def own(study, original):
    return shutil.copytree(original, study.folder / "model")


def rewritten(own, old="", new=""):
    """Changes the description, and renews the checksum."""
    text = (own / "model.json").read_text()
    assert old in text
    stored = json.loads(text.replace(old, new, 1))
    (own / "model.json").write_text(json.dumps({**stored, "sha256": model_folder._digest(stored["model"], own)}))


def with_arrays(own, change, save=np.savez):
    with np.load(own / "arrays.npz") as stored:
        arrays = {name: change(each) for name, each in stored.items()}
    save(own / "arrays.npz", **arrays)
    rewritten(own)


def linked(own):
    (own / "arrays.npz").rename(own.parent / "elsewhere")
    (own / "arrays.npz").symlink_to(own.parent / "elsewhere")


def test_the_same_run_gives_the_same_bytes(study, original):
    locked(study.files(*cohort()), PLAN)
    assert {each.name: each.read_bytes() for each in original.iterdir()} == {
        name: (study.folder / "model" / name).read_bytes() for name in ("model.json", "arrays.npz")
    }


def test_its_size_does_not_grow_with_features_that_it_does_not_need(study, original):
    locked(study.files(*cohort(features=4000)), PLAN)
    assert sum(each.stat().st_size for each in (study.folder / "model").iterdir()) < 1.1 * sum(
        each.stat().st_size for each in original.iterdir()
    )


@pytest.mark.parametrize(
    ("plan", "holding"),
    [({}, ()), ({"model": {"learner": {"method": "knn", "k": 3}}, "preprocess": "impute-knn"}, ("impute-knn", "knn"))],
)
def test_it_says_when_it_holds_training_samples(study, plan, holding):
    assert locked(study.files(*cohort()), plan).model.holds_samples == holding
    statement = json.loads((study.folder / "model/model.json").read_text())["statement"]
    assert ("holds values of training samples" in statement) == bool(holding)


DAMAGE = {
    "cut short": (lambda own: (own / "model.json").write_text('{"format": 1, "mo'), "damaged"),
    "not a mapping": (lambda own: (own / "model.json").write_text("[]"), "damaged"),
    "nested": (lambda own: (own / "model.json").write_text("[" * 100_000), "damaged"),
    "changed": (lambda own: (own / "arrays.npz").write_bytes(b"x"), "have changed"),
    "missing": (lambda own: (own / "arrays.npz").unlink(), "arrays.npz is missing"),
    "link": (linked, "reached by a link"),
    "newer": (lambda own: rewritten(own, '"format": 1', '"format": 2'), "upgrade studyplan"),
    "unknown class": (lambda own: rewritten(own, "methods.Rescaled", "pathlib.Path"), r"does not know \(pathlib"),
    "wrong type": (lambda own: rewritten(own, '"outcome":"binary"', '"outcome":7'), "not of its field's type"),
    "objects": (lambda own: with_arrays(own, lambda each: each.astype(object)), "not plain"),
    "compressed": (lambda own: with_arrays(own, np.array, np.savez_compressed), "compressed"),
    "shapes": (lambda own: with_arrays(own, lambda each: each[:-1]), "do not fit together"),
    "one for all": (lambda own: with_arrays(own, lambda each: each[:1] if each.dtype == float else each), "damaged"),
}


@pytest.mark.parametrize(("damage", "words"), DAMAGE.values(), ids=DAMAGE)
def test_damage_is_a_clear_error(study, own, damage, words):
    damage(own)
    with pytest.raises(studyplan.StudyplanError, match=words):
        scores(study, MATRIX)


def test_a_model_cannot_name_a_file_to_be_read(study, own):
    expected = scores(study, MATRIX)[0]
    rewritten(own, '"matrix":"{}"', '"matrix":"{\\"annotation\\": \\"nowhere.csv\\"}"')
    assert "nowhere" not in str(model_folder.load_model(own).inputs[0].reading.options("matrix"))
    assert scores(study, MATRIX)[0].equals(expected)
