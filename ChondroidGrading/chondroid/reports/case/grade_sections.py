"""The model's part of the page: the grade, how far to trust it, and why."""

from chondroid.contract import passages
from chondroid.contract.names import class_names
from chondroid.contract.passages import Text
from chondroid.contract.result import Result
from chondroid.contract.wording import effect_title
from chondroid.reports.case.charts import probability_bars, spread_chart
from chondroid.reports.case.page import Figure, PageSection

_FEATURES_SHOWN = 4


def grade_section(result: Result) -> PageSection:
    if result.model is None:
        return PageSection("", [])
    section = PageSection.of(passages.grade(result))
    if result.grade and result.probabilities:
        names = class_names(result.probabilities, result.fields.site)
        section.items.insert(1, probability_bars(result.probabilities, names))
    return PageSection(section.heading, [*section.items, *passages.model(result.model).lines])


def explanation_section(result: Result) -> PageSection:
    effects = (result.explanation or ())[:_FEATURES_SHOWN]
    if not effects or result.status != "graded" or result.probabilities is None:
        return PageSection("", [])
    items: list[Text | Figure] = []
    for effect in effects:
        lead = "For" if effect.effect >= 0 else "Against"
        items += [
            Text(effect_title(effect), "passage", lead),
            spread_chart(effect, list(result.probabilities)),
        ]
    legend = (
        "The black line is this case. Each box holds the middle half of the cases that the model learnt from, "
        "and each thin line 80% of them."
    )
    return PageSection("What moved this grade most", [*items, Text(legend, "small")])
