"""The results in sentences, for page one and for the terminal."""

from dataclasses import dataclass

from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.metrics.intervals import Interval
from studyplan.methods.multiplicity.base import Correction
from studyplan.methods.tests.base import STATUSES, FeatureTest
from studyplan.record.results import ContrastSummary, ValidationSummary
from studyplan.record.run_record import RunRecord
from studyplan.wording import counted, listed, percent


@dataclass(frozen=True)
class Headline:
    topic: str
    result: str
    detail: str


def digits(value: float | None) -> str:
    """Three significant digits, with a true minus sign."""
    if value is None or value != value:
        return "–"
    text = f"{value:,.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}" if value else "0"
    return text.replace("-", "−")


def with_interval(figure: Interval | None, name: str = "") -> str:
    if figure is None or figure.estimate is None:
        return "not estimable"
    share = name in METRICS and METRICS[name].range == "share"
    estimate, low, high = (
        f"{value:.2f}" if share and value is not None else digits(value)
        for value in (figure.estimate, figure.low, figure.high)
    )
    if figure.low is None and figure.high is None:
        return estimate
    return f"{estimate} ({'−∞' if figure.low is None else low} to {'∞' if figure.high is None else high})"


def design_line(record: RunRecord) -> str:
    results, design = record.results, record.plan.design
    size = counted(results.samples, "sample")
    size += f" from {counted(results.subjects, 'subject')}" * (results.subjects != results.samples)
    kind = "experiment" if design.type == "experiment" else f"{design.type or ''} study".lstrip()
    line = f"{record.plan.study.intent.capitalize()} {kind} of {size} and {counted(results.features, 'feature')}."
    if design.outcome and design.outcome.grouped and record.groups:
        sizes = (
            f"{row[1]} {level}" for row, level in zip(record.groups.rows, design.outcome.coded_levels, strict=True)
        )
        return f"{line} The outcome is {design.outcome.column}: {listed(sizes)}."
    return f"{line} The outcome is {listed(design.outcome.columns)}." if design.outcome else line


def headlines(record: RunRecord) -> list[Headline]:
    results, correction = record.results, record.plan.multiplicity
    lines = [
        _contrast_headline(test, contrast, correction, named=len(results.tests) > 1)
        for test in record.plan.test
        for contrast in results.tests[test.name].contrasts
        if correction
    ]
    return [*([_model_headline(results.validation)] if results.validation else []), *lines]


def _contrast_headline(
    test: FeatureTest, contrast: ContrastSummary, correction: Correction, *, named: bool
) -> Headline:
    topic = f"{contrast.contrast} ({test.keyword()}{f', {test.name}' * named})"
    if not contrast.features_tested:
        return Headline(
            topic, "No feature could be tested", f"{listed(STATUSES[each] for each in contrast.untested)}.".capitalize()
        )
    hits, (one, many) = contrast.significant, _verbs(test, contrast)
    verb = (one if hits == 1 else many) + (f" by more than {test.min_effect:g}" if test.min_effect else "")
    bound = f"At a {correction.controls} of {percent(correction.level)}"
    bound = bound if correction.corrects else f"At p ≤ {correction.level:g}, with no correction for multiple testing"
    adjusted = f", adjusted for {listed(contrast.adjusted_for)}" * bool(contrast.adjusted_for)
    detail = f"{bound}, in {counted(contrast.samples, 'sample')}{adjusted}."
    if hits and contrast.directions:
        up, down = contrast.directions
        detail += f" {up[0].upper()}{up[1:]}: {contrast.higher:,}; {down}: {contrast.lower:,}."
    if separated := contrast.untested.get("separated"):
        detail += f" With {counted(separated, 'more feature')} the fit is perfect, which this test cannot judge."
    return Headline(topic, f"{hits:,} of {counted(contrast.features_tested, 'feature')} {verb}", detail)


def _verbs(test: FeatureTest, contrast: ContrastSummary) -> tuple[str, str]:
    if test.finds_equivalence:
        return "is equivalent", "are equivalent"
    if len(contrast.within) == 2:
        return "differs in its effect", "differ in their effect"
    if contrast.effect_type == "log-hazard-ratio":
        return "is associated with it", "are associated with it"
    return ("differs", "differ") if contrast.levels or test.omnibus else ("follows it", "follow it")


def _model_headline(validation: ValidationSummary) -> Headline:
    name, title = validation.metric, METRICS[validation.metric].title
    written = with_interval((validation.as_written or {}).get(name), name)
    if validation.metrics is None:
        detail = f"{listed(validation.unmendable)} cannot be mended. As written, the model scores {title} {written}."
        return Headline("Prediction", "No valid estimate of performance", detail)
    detail = f"Cross-validated on {counted(validation.samples, 'sample')}, with its 95% interval."
    if validation.pooled_auc and name == "auc":
        detail += " It pools folds that hold one class only, which biases it downwards."
    if validation.as_written:
        detail += f" The plan as written leaks, and gives {written}; this figure is with {listed(validation.mended)}."
    return Headline("Prediction", f"{title} {with_interval(validation.metrics[name], name)}", detail)
