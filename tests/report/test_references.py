"""Citations: one form across the code, numbered in the methods text, and written as BibTeX."""

import ast
import re

import pytest
from support import ROOT, Study, two_groups

from studyplan.methods import literature
from studyplan.methods.citation import parsed
from studyplan.reporting.references import MethodsText, as_bibtex, as_markdown, methods_text


def every_citation():
    """Any text in the source that starts with a name and has a year in brackets, however the rest is formed."""
    for file in (ROOT / "studyplan").rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if re.search(r"\(\d{4}\w?\)", source) else ():
            if isinstance(node, ast.Constant) and re.match(
                r"[^\n:;]+ ([A-Z-]+|et al\.) \(\d{4}\w?\)[.:,] [A-Za-z]", str(node.value)
            ):
                yield node.value


def test_every_citation_has_the_form_and_a_key_of_its_own():
    texts = set(every_citation())
    assert literature.SMYTH in texts
    assert len({parsed(text).key for text in texts}) == len(texts)
    for text in texts:
        assert not any(". " in value for value in parsed(text).source.values()), text


def test_bibtex_of_an_article_a_book_and_a_question():
    question = "Mevik B-H, van de Geer SA, et al. (1999). Is 5% near? Theory & Data, 217–235."
    article, book, paper = as_bibtex(MethodsText([], [literature.FRIEDMAN, literature.HASTIE, question])).split("\n\n")
    assert article.splitlines() == [
        "@article{friedman2010regularization,",
        "  author = {Friedman, J. and Hastie, T. and Tibshirani, R.},",
        "  title = {{Regularization paths for generalized linear models via coordinate descent}},",
        "  year = {2010},",
        "  journal = {Journal of Statistical Software},",
        "  volume = {33},",
        "  number = {1},",
        "  pages = {1--22},",
        "}",
    ]
    assert book.startswith("@book{")
    assert "publisher = {Springer}" in book
    for part in ("Mevik, B.-H. and van de Geer, S. A. and others", r"{{Is 5\% near?}}", r"{Theory \& Data}"):
        assert part in paper


def test_a_citation_of_another_form_is_refused():
    with pytest.raises(ValueError, match="not a surname and initials"):
        parsed("Gordon Smyth (2004). Linear models. Springer.")


def test_the_methods_cite_what_was_used_in_order(tmp_path):
    excluded = [{"sample": "s000", "reason": "*spilt* <b> [@nobody]"}]
    study = Study(tmp_path).files(*two_groups())
    record = study.record({"data": {"exclude": excluded}, "preprocess": ["quantile"], "test": "welch"})
    text = methods_text(record)
    prose = " ".join(text.paragraphs)
    surnames = [paper.split()[0] for paper in text.references]
    assert surnames == ["Rahnenführer", "Gandolfo", "Bolstad", "Welch", "Benjamini"]
    assert re.findall(r"\u00a0\[(\d)\]\.", prose) == ["1", "2", "3", "4", "5"]
    assert re.search(r"Welch[^[]*\[4\]", prose)
    assert "39 of the 40 samples" in prose
    assert f"numpy {record.versions['numpy']}" in prose
    assert r"\*spilt\* \<b\> \[\@nobody\]" in as_markdown(text)
