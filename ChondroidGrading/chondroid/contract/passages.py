"""What is said of a result, once, for the panel and the report alike. Each only sets it in its own type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from chondroid.contract.grades import class_label
from chondroid.contract.model_claims import calls_sentence
from chondroid.contract.names import (
    answer_sentences,
    class_names,
    is_of_another_disease,
    plausible_sentences,
    short_phrase,
    source_sentence,
    triage_headline,
)
from chondroid.contract.result import Metrics, ModelSummary, Result
from chondroid.contract.sequences import series_label
from chondroid.contract.sites import site_label
from chondroid.contract.thresholds import BACTIP_OUTCOMES, CREEPING_GROWTH_MM
from chondroid.contract.wording import SYNTHETIC, diameter_text, listed, sentence_case, size_text

Style = Literal["title", "subtitle", "heading", "headline", "urgent", "body", "flag", "passage", "small"]
Tone = Literal["plain", "calm", "caution", "alert"]

ACTION_LABELS = {
    "refer": "Refer",
    "incomplete": "Incomplete",
    "follow_up": "Follow up",
    "none": "No follow-up",
}
_ACTION_TONES: dict[str, Tone] = {"refer": "alert", "incomplete": "caution"}
_METRIC_LABELS = {"auc": "AUC", "accuracy": "accuracy", "kappa": "kappa"}


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    style: Style = "body"
    lead: str = ""  # bold words before it


@dataclass(frozen=True)
class Passage:
    heading: str
    lines: Sequence[Text]  # with none, it is left out
    tone: Tone = "plain"


def opening(result: Result) -> list[Passage]:
    """What is read first. A low grade must never hide any of it."""
    return [
        Passage("", [Text(SYNTHETIC)] * result.phantom, "calm"),
        recommendation(result),
        Passage("", [Text(line, "flag") for line in (*_doubt(result), *_further_warnings(result))], "alert"),
    ]


def recommendation(result: Result) -> Passage:
    advice = result.recommendation
    if advice is None:
        old = Text(
            "This result was saved by an earlier release, which made no recommendation. Grade the case again."
        )
        return Passage("Recommendation", [old], "caution")
    lines = [
        Text(advice.text, "urgent" if advice.action == "refer" else "headline"),
        *map(Text, advice.reasons),
        Text(source_sentence(advice), "small"),
    ]
    return Passage("Recommendation", lines, _ACTION_TONES.get(advice.action, "calm"))


def findings(result: Result) -> Passage:
    lines = result.text["Findings"] if result.text else [result.paragraph or ""]
    return Passage("Findings", [Text(size_headline(result), "headline"), *map(Text, lines)])


def comparison(result: Result) -> Passage:
    if result.follow_up is None:
        return Passage("Comparison", [Text(line) for line in (result.text or {}).get("Comparison", ())])
    alarming = {*result.warnings}
    lines = result.follow_up.sentences
    return Passage("Comparison", [Text(line, "flag" if line in alarming else "body") for line in lines])


def impression(result: Result) -> Passage:
    said, alarming = _further_warnings(result), {*result.triage.flags, *result.warnings}
    lines = result.text["Impression"] if result.text else result.triage.flags
    return Passage(
        "Impression",
        [Text(line, "flag" if line in alarming else "body") for line in lines if line not in said],
    )


def triage(result: Result, with_flags: bool = False) -> Passage:
    found = result.triage
    if is_of_another_disease(result.model):
        return Passage("Triage", [])
    lines = [
        Text(triage_headline(found), "urgent" if found.refer else "headline"),
        *(Text(flag, "flag") for flag in found.flags if with_flags),
        Text(" ".join(reason for reason in found.reasons if reason not in found.flags)),
    ]
    # A category's good record says nothing for a lesion with something against it.
    is_advised_against = result.recommendation and result.recommendation.action in ("refer", "incomplete")
    is_growing = result.follow_up and (result.follow_up.total_growth_mm or 0) > CREEPING_GROWTH_MM
    if found.bactip and (
        found.refer or not (found.flags or result.warnings or is_advised_against or is_growing)
    ):
        lines.append(
            Text(
                f"Of BACTIP {found.bactip} lesions, {BACTIP_OUTCOMES[found.bactip]}.",
                "small",
            )
        )
    return Passage("Triage", lines)


def grade(result: Result) -> Passage:
    """Its first line is the grade, which the probabilities' bars follow."""
    if result.status != "graded" or result.grade is None or result.probabilities is None:
        return Passage("Model grade", [Text("Grade withheld", "headline"), *map(Text, result.reasons)])
    name = class_names(result.probabilities, result.fields.site)[result.grade]
    statements = answer_sentences(result), plausible_sentences(result)
    lines = [Text(sentence_case(name), "headline"), *(Text(" ".join(each)) for each in statements if each)]
    if result.stability and result.stability.stable:
        lines.append(Text("The grade stays the same if the outline moves by about 1 mm."))
    elif result.stability:
        others = {change: other for change, other in result.stability.grades.items() if other != result.grade}
        moved = "; ".join(f"{change}: {short_phrase(other)}" for change, other in others.items())
        lines.append(Text(f"The grade changes with the outline ({moved}).", "flag"))
    return Passage("Model grade", lines)


def model(about: ModelSummary) -> Passage:
    counts = listed([f"{count} {short_phrase(name)}" for name, count in about.class_counts.items()])
    cohort = "synthetic phantoms" if about.phantom else f"patients with {about.disease}"
    facts = {"Model": f"{about.name}, trained on {sum(about.class_counts.values())} {cohort} ({counts})."}
    if scope := [*map(series_label, about.sequences), *map(site_label, about.site_groups)]:
        facts["Made for"] = f"{', '.join(scope)}."
    if about.ancestry:
        patients = sum(about.ancestry[-1]["class_counts"].values())
        facts["Model"] += f" It was then adapted to {patients} more, and the figures below are theirs."
    lines = [Text(text, "small", lead) for lead, text in facts.items()]
    for metrics, calls, lead in (
        (about.metrics, about.calls, "Tested on new patients"),
        (about.local_metrics, about.local_calls, "Tested at this centre"),
    ):
        if metrics and about.phantom:
            lines.append(
                Text(f"{_metrics(metrics)} This is not clinical accuracy.", "small", "On phantoms only")
            )
        elif metrics:
            given = (
                [calls_sentence(calls, {name: short_phrase(name) for name in calls})]
                if calls and about.cutoffs
                else []
            )
            lines.append(Text(" ".join([*given, _metrics(metrics)]), "small", lead))
    return Passage("", [*lines, *(Text(caution, "small") for caution in model_cautions(about))])


def model_cautions(about: ModelSummary) -> list[str]:
    cautions = {
        "It is not shown to be better than a simple rule.": not about.beat_baselines,
        "Not validated here.": not (about.validated_here or about.phantom),
    }
    return [caution for caution, applies in cautions.items() if applies]


def notes(result: Result) -> Passage:
    said = {*result.warnings, *(result.reasons if result.model else ())}
    lines = [*(result.outline.notes if result.outline else ()), *result.notes, *result.reasons]
    return Passage("Notes", [Text(line, "small") for line in dict.fromkeys(lines) if line not in said])


def size_headline(result: Result) -> str:
    if (measured := result.measurements) is None:
        return "No outline"
    return sentence_case("at least " * measured.lower_bound + size_text(measured.diameters_mm))


def one_line(result: Result) -> str:
    """For a row of a table."""
    measured, advice = result.measurements, result.recommendation
    parts = (
        result.phantom and "Synthetic",
        ACTION_LABELS[advice.action] if advice else result.triage.refer and "Refer",
        _further_warnings(result) and "See warnings",
        result.grade and class_label(result.grade),
        result.triage.bactip and f"BACTIP {result.triage.bactip}",
        measured and f"{'at least ' * measured.lower_bound}{diameter_text(measured.length_mm)} mm",
        " ".join(result.reasons),
    )
    return "; ".join(part for part in parts if isinstance(part, str) and part)


def _doubt(result: Result) -> list[str]:
    """An incomplete assessment gives it as a reason. A referral does not, and it would hide among the findings."""
    is_referred = result.recommendation and result.recommendation.action == "refer"
    is_doubted = result.measurements and result.measurements.doubted
    return ["The outline is in doubt, so the sizes may be wrong."] * bool(is_referred and is_doubted)


def _further_warnings(result: Result) -> list[str]:
    said = result.recommendation.reasons if result.recommendation else ()
    return [warning for warning in result.warnings if warning not in said]


def _metrics(metrics: Metrics) -> str:
    figures = [
        "{label} {value:.2f} ({low:.2f} to {high:.2f})".format(label=label, **metrics[key])
        for key, label in _METRIC_LABELS.items()
        if key in metrics and None not in (metrics[key].get(part) for part in ("value", "low", "high"))
    ]
    return f"{', '.join(figures)}, with 95% intervals in brackets." if figures else "not measured."
