"""A citation is one string: `Surname AB, Surname C (YEAR). Title. Source.` This reads it, and marks where it is cited.

The source is `Journal VOLUME(NUMBER):PAGES`, a publisher, `arXiv:ID`, or `Proceedings, PAGES`.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

MARK = re.compile(r"\[(@[a-z0-9]+(?:; @[a-z0-9]+)*)\]")
"""Follows a sentence of the stored methods text."""

_CITATION = re.compile(r"(?P<authors>.+?) \((?P<year>\d{4})\)\. (?P<title>.+(?:\?|(?=\. )))\.? (?P<source>[^.].*)\.")
_AUTHOR = re.compile(r"(?P<surname>.+) (?P<initials>[^\W\da-z]+(?:-[^\W\da-z])?)")
_SOURCES = {
    "article": r"(?P<journal>.+) (?P<volume>\d+)(?:\((?P<number>\w+)\))?:(?P<pages>[\w –]+)",
    "misc": r"(?P<archiveprefix>arXiv):(?P<eprint>[\d.]+)",
    "inproceedings": r"(?P<booktitle>.+), (?P<pages>\d+–\d+)",
    "book": r"(?P<publisher>[^\d:]+)",
}


@dataclass(frozen=True)
class Citation:
    kind: str
    """BibTeX's type of entry."""
    authors: list[str]
    """Each as `Surname, A. B.`; `others` stands for et al."""
    year: str
    title: str
    source: dict[str, str]
    """By BibTeX's names for the fields."""

    @property
    def key(self) -> str:
        word = next((word for word in re.findall(r"\w+", self.title) if len(word) > 3), "")
        letters = unicodedata.normalize("NFKD", self.authors[0].partition(",")[0] + self.year + word).lower()
        return re.sub("[^a-z0-9]", "", letters)


def parsed(text: str) -> Citation:
    if whole := _CITATION.fullmatch(text):
        for kind, pattern in _SOURCES.items():
            if source := re.fullmatch(pattern, whole["source"]):
                fields = {name: value for name, value in source.groupdict().items() if value}
                authors = [_author(name) for name in whole["authors"].split(", ")]
                return Citation(kind, authors, whole["year"], whole["title"], fields)
    raise ValueError(f"not in the form of a citation: {text}")


def _author(name: str) -> str:
    if name == "et al.":
        return "others"
    if not (found := _AUTHOR.fullmatch(name)):
        raise ValueError(f"not a surname and initials: {name}")
    initials = re.sub(r"(\w)(?=\w)", r"\1. ", found["initials"]).replace("-", ".-")
    return f"{found['surname']}, {initials}."


def citing(sentence: str, papers: Iterable[str]) -> str:
    """The sentence for the methods text, marked so that the report can number its papers."""
    keys = "; ".join(f"@{parsed(paper).key}" for paper in papers)
    return f"{sentence}[{keys}]" if keys else sentence
