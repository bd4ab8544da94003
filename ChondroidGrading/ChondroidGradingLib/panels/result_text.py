"""A result's passages, in the type of a panel. Their words are the report's."""

from collections.abc import Iterable
from dataclasses import replace

from slicer.i18n import tr as _

from chondroid.contract import passages
from chondroid.contract.grades import class_label
from chondroid.contract.names import class_names, intended_use
from chondroid.contract.passages import Passage, Text
from chondroid.contract.result import FeatureEffect, ModelSummary, Result
from chondroid.contract.wording import effect_answer, effect_title, feature_text, percent
from ChondroidGradingLib.panels import rich_text
from ChondroidGradingLib.panels.rich_text import bold, heading, paragraph, small, text

_TONES = {"alert": rich_text.ALERT, "caution": rich_text.CAUTION, "calm": rich_text.CALM}


def summary(result: Result) -> str:
    return opening(result) + details(result)


def opening(result: Result) -> str:
    """The recommendation and the warnings."""
    return _html(passages.opening(result))


def details(result: Result) -> str:
    parts = (
        _html([passages.findings(result), passages.comparison(result), passages.impression(result)]),
        _grade(result) if result.model else "",
        _html([passages.triage(result), passages.notes(result)]),
        small(_("To correct a diameter, drag its line in the views and press Grade again."))
        * bool(result.measurements and result.measurements.lines_ras_mm),
        small(intended_use(result.model)),
    )
    return "".join(parts)


def findings(result: Result) -> str:
    """What needs no model."""
    return triage(result) + _html([Passage(_("Size"), [Text(passages.size_headline(result), "headline")])])


def triage(result: Result) -> str:
    return _html([passages.triage(result, with_flags=True)])


def probability_bars(result: Result) -> str:
    probabilities = result.probabilities or {}
    names = class_names(probabilities, result.fields.site)
    rows = [
        (text(names[name]), rich_text.bar(share, name == result.grade), f"&nbsp;{text(percent(share))}")
        for name, share in probabilities.items()
    ]
    return rich_text.table(rows, (52, 36, 12)) if rows else ""


def headline(result: Result) -> str:
    return passages.one_line(result)


def model(about: ModelSummary) -> str:
    cautions = passages.model_cautions(about)
    return "".join(
        _line(replace(line, style="body"))
        for line in passages.model(about).lines
        if line.text not in cautions
    )


def model_cautions(about: ModelSummary) -> list[str]:
    sharing = _("It holds patients' own feature values, so take care when sharing it.")
    return passages.model_cautions(about) + [sharing] * about.holds_patient_rows


def explanation(result: Result) -> str:
    intro = _(
        "These properties of the images counted most. Each range holds the middle half of the patients "
        "of that grade that the model learnt from."
    )
    return small(intro) + "".join(map(_effect, result.explanation)) if result.explanation else ""


def _grade(result: Result) -> str:
    assert result.model is not None
    passage = passages.grade(result)
    first, *rest = map(_line, (*passage.lines, *passages.model(result.model).lines))
    return "".join([heading(passage.heading), first, probability_bars(result), *rest])


def _html(said: Iterable[Passage]) -> str:
    parts = []
    for passage in (passage for passage in said if passage.lines):
        if passage.tone == "plain":
            parts += [heading(passage.heading), *map(_line, passage.lines)]
        else:
            parts.append(
                rich_text.box("".join(_line(line, True) for line in passage.lines), _TONES[passage.tone])
            )
    return "".join(parts)


def _line(line: Text, is_boxed: bool = False) -> str:
    html = (f"{bold(line.lead)}: " if line.lead else "") + text(line.text)
    if line.style == "flag" and not is_boxed:
        return rich_text.box(html, rich_text.CAUTION)
    tags = {
        "headline": "<big><b>{}</b></big>",
        "urgent": "<big><b>{}</b></big>",
        "small": "<small>{}</small>",
    }
    return paragraph(tags.get(line.style, "{}").format(html))


def _effect(effect: FeatureEffect) -> str:
    direction = _("for this grade") if effect.effect > 0 else _("against this grade")
    title = paragraph(f"{text(effect_title(effect))}: <i>{text(direction)}</i>")
    if effect_answer(effect):
        return title
    names, ranges = [], []
    for name, (_tenth, lower, _median, upper, _ninetieth) in effect.spread.items():
        style = bold if lower <= effect.value <= upper else text
        span = _("{lower} to {upper}").format(lower=feature_text(lower), upper=feature_text(upper))
        names.append(f"<small>{text(class_label(name))}</small>")
        ranges.append(f"<small>{style(span)}</small>")
    rows = [
        [f"<small>{text(_('This case'))}</small>", *names],
        [bold(feature_text(effect.value)), *ranges],
    ]
    return title + rich_text.table(rows, [100 // len(rows[0])] * len(rows[0]))
