"""What a report may say of a model: why a grade is not the likeliest, and how often the model goes wrong."""

from collections.abc import Mapping

from chondroid.contract.result import Calls, ModelSummary
from chondroid.contract.wording import listed, percent

PREVALENCE, SENSITIVITY, YOUDEN = "prevalence", "sensitivity", "youden"
CUTOFF_REASONS = {
    PREVALENCE: "set low so that the rarer, higher grades are not missed",
    SENSITIVITY: "set for the sensitivity that its centre asked for",
    YOUDEN: "set to balance sensitivity and specificity",
}


def cutoff_sentences(
    model: ModelSummary, probabilities: Mapping[str, float], grade: str, phrases: Mapping[str, str]
) -> list[str]:
    """Nothing where the grade is the likeliest class. `phrases` name the classes, from low to high."""
    classes, likeliest = list(phrases), max(probabilities, key=probabilities.__getitem__)
    if probabilities[grade] >= probabilities[likeliest] or not (model.cutoffs and model.cutoff_rule):
        return []
    is_higher = classes.index(grade) > classes.index(likeliest)
    step = classes.index(grade) - is_higher
    chance = percent(sum(probabilities[name] for name in classes[step + 1 :]))
    outcome = phrases[classes[step + 1]] + " or higher" * (step + 2 < len(classes))
    return [
        f"The likeliest grade is {phrases[likeliest]}, but the chance of {outcome} ({chance}) "
        f"{'reaches' if is_higher else 'is under'} the model's cut-off of {percent(model.cutoffs[step])}, "
        f"{CUTOFF_REASONS[model.cutoff_rule]}."
    ]


def overcall_sentences(model: ModelSummary, grade: str, phrases: Mapping[str, str]) -> list[str]:
    """The highest grade may mean a resection, so it comes with how often the grade below was given it too."""
    *lower, highest = phrases
    if grade != highest or len(lower) < 2 or not model.cutoffs or model.phantom:
        return []
    below = (model.local_calls or model.calls or {}).get(lower[-1], {})
    if not (share := below.get("called_highest", {}).get("value")):
        return []
    return [
        f"In testing, the model also gave this grade to {share:.0%} of {below['patients']} patients with "
        f"{phrases[lower[-1]]}."
    ]


def misses_sentences(model: ModelSummary, ruled_out: Mapping[str, str]) -> list[str]:
    """How often the list of plausible grades may wrongly leave out each of the grades that it left out here."""
    shares = [
        f"up to {percent(model.plausible_misses[name])} of cases of {phrase}"
        for name, phrase in ruled_out.items()
        if name in model.plausible_misses
    ]
    return [f"The model may wrongly rule out the true grade in {listed(shares)}."] if shares else []


def calls_sentence(calls: Calls, phrases: Mapping[str, str]) -> str:
    """How often each higher class was called the lowest, and the lowest itself."""
    lowest, *higher = calls
    shares = [
        f"{calls[name]['called_lowest']['value']:.0%} of {calls[name]['patients']} with {phrases[name]}"
        if calls[name]["patients"]
        else f"an untested share with {phrases[name]}"
        for name in (*reversed(higher), lowest)
    ]
    return f"The share that it called {phrases[lowest]} was {listed(shares)}."
