"""Which sample of the sheet a name in the matrix stands for, and what would make near misses match."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from studyplan.data.headings import names_ids
from studyplan.data.questions import Answer
from studyplan.plan.files import MatrixFile

_EXTENSION = re.compile(r"\.[A-Za-z][\w-]*$")
_FILE = re.compile(
    r"[/\\].*\.[a-z][a-z0-9]*$|\.(bam|sam|cram|cel|idat|raw|d|dia|wiff|mzml|mzxml|cdf|txt|tsv|csv|tab|counts|gz)$",
    re.IGNORECASE,
)
_MOST_WORDS = 20


@dataclass(frozen=True)
class Names:
    spec: MatrixFile
    ids: list[str]
    """Every sample of the sheet."""
    wanted: list[str]
    """Those whose values are needed."""

    @cached_property
    def listed(self) -> set[str]:
        return set(self.ids)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        return {name: sample for sample, name in (self.spec.sample_names or {}).items()}

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], str]:
        counts = Counter(map(_words, self.ids))
        return {words: sample for sample in self.ids if counts[words := _words(sample)] == 1}

    def sample(self, name: str) -> str | None:
        if name in self._renamed:
            return self._renamed[name]
        prefix, suffix = self.spec.sample_prefix or "", self.spec.sample_suffix or ""
        for each in _with_stems(name):
            if each.startswith(prefix) and each.endswith(suffix):
                bare = each[len(prefix) : len(each) - len(suffix)]
                found = bare if bare in self.listed else None
                if found is None and self.spec.match_ids == "loosely":
                    found = self._by_words.get(_words(bare))
                if found is not None and found not in (self.spec.sample_names or ()):
                    return found
        return None

    def found_among(self, names: Iterable[str]) -> set[str]:
        return {sample for name in names if (sample := self.sample(name)) is not None}

    def is_header(self, cells: list[str]) -> bool:
        if len(cells) <= len(self.wanted) or len(self.wanted) < 2 or self.sample(cells[0]):
            return False
        if all(map(str.isdecimal, self.wanted)) and cells[0] and not names_ids(cells[0]):
            return False  # a row of small counts may hold every such id
        return self.found_among(cells).issuperset(self.wanted)

    def under(self, answer: Answer) -> "Names":
        return replace(self, spec=self.spec.model_copy(update=answer))

    def near_misses(self, names: Sequence[str]) -> list[tuple[Answer, dict[str, str]]]:
        """Each addition to the plan with which every wanted sample is among `names` once, and the pairs it makes."""
        present = self.found_among(names)
        absent = [sample for sample in self.wanted if sample not in present]
        spare = [name for name in names if name and self.sample(name) is None]
        answers = [*_affixes(absent[0], spare), {"match_ids": "loosely"}]
        resolving = [(answer, pairs) for answer in answers if (pairs := self._pairs(answer, names, absent))]
        answer = {"sample_names": {**(self.spec.sample_names or {}), **containing(absent, spare)}}
        return resolving or ([(answer, pairs)] if (pairs := self._pairs(answer, names, absent)) else [])

    def _pairs(self, answer: Answer, names: Sequence[str], absent: list[str]) -> dict[str, str]:
        samples = list(map(self.under(answer).sample, names))
        counts, name_of = Counter(samples), dict(zip(samples, names, strict=True))
        return {each: name_of[each] for each in absent} if all(counts[each] == 1 for each in self.wanted) else {}


def _with_stems(name: str) -> Iterator[str]:
    """The name and, if it is a file's, that without its folders and without one extension after another."""
    yield name
    if _FILE.search(name):
        name = re.split(r"[/\\]", name)[-1]
        yield name
        while (stem := _EXTENSION.sub("", name)) != name:
            yield (name := stem)


def _words(name: str) -> tuple[str, ...]:
    """Without letter case, punctuation, leading zeros, and the X that R puts before a digit."""
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^X(?=[\d._])", "", name).casefold())
    return tuple(word.lstrip("0") or "0" for word in words)


def _affixes(sample: str, spare: list[str]) -> list[Answer]:
    around = [
        name.partition(sample)[::2]
        for each in spare
        if sample in each
        for name in [name for name in _with_stems(each) if sample in name][-1:]
    ]
    keys = ("sample_prefix", "sample_suffix")
    return [{key: text for key, text in zip(keys, each, strict=True) if text} for each in dict.fromkeys(around)][:50]


def containing(absent: list[str], spare: list[str]) -> dict[str, str]:
    """Pairs in which the words of one are a run of the words of the other, and of no third."""
    partners: dict[str, set[str]] = defaultdict(set)
    for shorter, longer, flipped in ((absent, spare, False), (spare, absent, True)):
        by_words = defaultdict(list)
        for name in shorter:
            by_words[_words(name)].append(name)
        for name in longer:
            words = _words(name)[-_MOST_WORDS:]
            for run in {words[start:end] for end in range(len(words) + 1) for start in range(end)}:
                for other in by_words.get(run, ()):
                    partners[name if flipped else other].add(other if flipped else name)
    uses = Counter(name for names in partners.values() for name in names)
    single = {sample: min(names) for sample, names in partners.items() if len(names) == 1}
    return {sample: single[sample] for sample in absent if sample in single and uses[single[sample]] == 1}
