"""What `adapt` changed, and what that gained."""

import pandas as pd

from chondroid.contract.grades import class_label
from chondroid.contract.records import Json
from chondroid.contract.wording import counted
from chondroid.reports.study.decisions import calls_in_words
from chondroid.reports.study.drawing import GREY, colour, drawing, wrapped
from chondroid.reports.study.page import Block, Chart, StudySection, Table
from chondroid.reports.study.wording import METRIC_LABELS, estimate_text

_SHIFTS_DRAWN = 15


def adaptation_in_words(content: Json) -> list[str]:
    adaptation = content["adaptation"]
    shifts, before, retrained = adaptation["shifts"], adaptation["before"], adaptation["retrained"]
    lines = [
        f"Before adapting: {calls_in_words(content, before)} AUC {estimate_text(before['metrics']['auc'])}.",
        f"{sum(each['shifted'] for each in shifts)} of the model's {counted(len(shifts), 'feature')} had shifted.",
        _against(before, "the original"),
    ]
    if retrained:
        auc = estimate_text(retrained["metrics"]["auc"])
        lines.append(
            f"A model of these patients alone has an AUC of {auc}. {_against(retrained, 'that one')}"
        )
    if content["missed"] and content["missed"]["count"] > before["missed"]["count"]:
        lines.append("The adapted model missed more cases of a higher class than the original did.")
    return lines


def _against(rival: Json, name: str) -> str:
    gain = rival["auc_gain"]
    if (gain["low"] or 0) > 0:
        verdict = f"The adapted model ranks these patients better than {name}"
    elif (gain["high"] or 0) < 0:
        verdict = f"The adapted model ranks these patients worse than {name}"
    else:
        verdict = f"These patients cannot show whether the adapted model ranks better than {name}"
    return f"{verdict}: the difference in AUC is {estimate_text(gain)}."


def adaptation_section(content: Json) -> StudySection:
    adaptation = content["adaptation"]
    shifts = [
        {
            "Feature": each["description"],
            "Offset, SD": each["offset_sd"],
            "Spread, here to there": each["spread_ratio"],
            "Shifted": each["shifted"],
            "Exact name": each["feature"],
        }
        for each in adaptation["shifts"]
    ]
    note = "Within each class, so another mix of classes is no shift. 'Shifted' allows for the number of features."
    return StudySection(
        "Before and after",
        [
            " ".join(adaptation_in_words(content)[1:]),
            _before_and_after(content),
            _shift_chart(adaptation["shifts"]),
            Table(
                "shifts",
                "Every measured feature, here against the training cohort",
                shifts,
                note,
                folded=True,
            ),
        ],
    )


def _before_and_after(content: Json) -> Table:
    before, lowest = content["adaptation"]["before"], class_label(content["classes"][0])
    rows = []
    measures = {"called_lowest": f"called {lowest}"} if content["missed"] else {}
    for key, words in (measures | {"sensitivity": "called right"}).items():
        for name in content["classes"][key == "called_lowest" :]:
            own, earlier = (each["calls"][name][key] for each in (content, before))
            rows.append({"Measure": f"{class_label(name)} {words}", "Before": earlier, "After": own})
    rows += [
        {"Measure": METRIC_LABELS[name], "Before": before["metrics"][name], "After": content["metrics"][name]}
        for name in ("auc", "brier")
    ]
    rows.append(
        {"Measure": "Cases withheld", "Before": before["withheld"], "After": content["withheld"]["count"]}
    )
    note = (
        "The AUC ranks cases within each fold, so the one before can differ a little from that of 'validate'."
    )
    return Table("before_and_after", "On local patients that the adaptation never saw", rows, note)


def _shift_chart(shifts: list[Json]) -> Block:
    shown = [each for each in shifts if each["offset_sd"]["value"] is not None][:_SHIFTS_DRAWN]
    if not shown:
        return None
    data = pd.DataFrame(
        [{"feature": each["feature"], **each["offset_sd"], "shifted": each["shifted"]} for each in shown]
    )
    colours = [colour(1) if each["shifted"] else GREY for each in shown]
    with drawing(width=7.2, height=0.8 + 0.28 * len(shown)) as drawn:
        (axes,) = drawn.axes
        axes.hlines(data.index, data["low"], data["high"], colours, linewidth=1)
        axes.scatter(data["value"], data.index, 14, colours)
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle=":")
        axes.set_yticks(data.index, [wrapped(each["description"], 62) for each in shown])
        axes.set(
            xlabel="Shift from the training cohort, in SDs",
            ylim=(len(shown) - 0.4, -0.6),
        )
    return Chart(
        "largest_shifts",
        "The features that differ most",
        drawn.svg,
        data,
        "Orange ones shifted in level or in spread.",
    )
