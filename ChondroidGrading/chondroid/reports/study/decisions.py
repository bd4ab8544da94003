"""The sections of a study that say what the model decided, and what grading would do with it."""

from chondroid.contract.grades import class_label
from chondroid.contract.model_claims import CUTOFF_REASONS
from chondroid.contract.names import ENCHONDROMA, is_chondroid, short_phrase
from chondroid.contract.records import Json
from chondroid.contract.wording import listed
from chondroid.model.conformal import patients_needed
from chondroid.reports.study.charts import confusion_chart
from chondroid.reports.study.page import Block, StudySection, Table
from chondroid.reports.study.results import side_by_side
from chondroid.reports.study.wording import counts_text, share_text


def calls_in_words(content: Json, own: Json | None = None) -> str:
    """`own` holds another model's `calls` and `missed`, in place of the study's."""
    calls, missed = ((own or content)[key] for key in ("calls", "missed"))
    rates = [
        f"{short_phrase(name)} {share_text(each['sensitivity'])}"
        for name, each in calls.items()
        if each["patients"]
    ]
    sensitivities = f"Sensitivity: {', '.join(rates)}."
    if not (missed and missed["lesions"]):
        return sensitivities
    lowest = content["classes"][0]
    are_cancers = is_chondroid(content["classes"]) and lowest == ENCHONDROMA
    what = (
        "cancers called benign" if are_cancers else f"cases of a higher class called {short_phrase(lowest)}"
    )
    average = " on average over the repeats" * content["splitting"]["repeated"]
    return f"{missed['count']:g} of {missed['lesions']} {what}{average}: {share_text(missed['share'])}. {sensitivities}"


def calls_rows(content: Json, calls: Json) -> list[Json]:
    lowest, highest = (f"Called {class_label(content['classes'][at])}" for at in (0, -1))
    return [
        {"True class": class_label(name), "Patients": each["patients"], "Sensitivity": each["sensitivity"]}
        | ({lowest: each["called_lowest"]} if content["missed"] else {})
        | ({highest: each["called_highest"]} if content["missed"] and len(calls) > 2 else {})
        for name, each in calls.items()
    ]


def decisions_section(content: Json) -> StudySection:
    classes, repeated = content["classes"], content["splitting"]["repeated"]
    note = "Sensitivity is the share that was given exactly its own class. Wilson's 95% intervals."
    return StudySection(
        "Grades given",
        [
            Table("calls", "By true class", calls_rows(content, content["calls"]), note),
            _cutoffs(content),
            confusion_chart({"": content["confusion"]}, classes, "confusion", "Confusion matrix", repeated),
            *_random_split(content),
        ],
    )


def in_use_section(content: Json) -> StudySection:
    use = content["withheld"]
    by_class = f": {counts_text(use['by_class'])}" if use["count"] else ""
    blocks: list[Block] = [
        f"Grading would withhold {use['count']} of the tested cases as outside the model's scope{by_class}. Cases "
        "that it refuses for their images or checklist were left out of the study."
    ]
    rows = [
        {
            "True class": class_label(name),
            "Left out of the study": content["excluded_by_class"][name],
            "Withheld": use["by_class"][name],
            "Patients graded": calls["patients"],
            "Sensitivity": calls["sensitivity"],
            "Among the plausible classes": use["plausible_by_class"][name],
        }
        for name, calls in use["calls_of_the_graded"].items()
    ]
    note = (
        "The plausible classes should hold the true one 90% of the time. A class with under "
        f"{patients_needed()} held-out patients is always among them."
    )
    columns = {"The model's own study": content["model"]["metrics"]} if content["kind"] == "validate" else {}
    columns["Here, all cases"] = content["metrics"]
    if use["metrics_of_the_graded"]:
        columns["Here, those it would grade"] = use["metrics_of_the_graded"]
        note += f" They numbered {use['plausible_mean_size']:.1f} on average."
    reasons = [{"Case": case, "Reasons": " ".join(each)} for case, each in use["reasons"].items()]
    is_worth_showing = content["kind"] == "validate" or use["count"]
    blocks += [
        Table("in_use", "Withheld cases and plausible classes, by true class", rows, note),
        Table("there_and_here", "With and without the withheld cases", side_by_side(columns))
        if is_worth_showing
        else None,
        Table("withheld", "Cases that grading would withhold", reasons, folded=len(reasons) > 15),
    ]
    return StudySection("In use", blocks)


def _cutoffs(content: Json) -> str | None:
    model = content.get("model")
    if not (model and model["cutoffs"]):
        return None
    steps = [
        f"above {short_phrase(name)} from a probability of {cutoff:.0%}"
        for name, cutoff in zip(content["classes"], model["cutoffs"], strict=False)
    ]
    return (
        f"The saved model grades a case {listed(steps)}. "
        f"The cut-offs are {CUTOFF_REASONS[model['cutoff_rule']]}. The probabilities themselves are not altered."
    )


def _random_split(content: Json) -> list[Block]:
    if not (split := content.get("random_split")):
        return []
    columns = {"Cross-validation": content["metrics"], "Random split": split["metrics"]}
    note = (
        "For comparison with papers that report it. So few tested patients are a lottery, and neither the model "
        "file nor its reports quote them."
    )
    return [
        Table("random_split", f"Beside {split['description']}", side_by_side(columns), note),
        Table("random_split_calls", "The random split, by true class", calls_rows(content, split["calls"])),
    ]
