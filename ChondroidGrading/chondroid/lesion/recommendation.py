"""What to do next: the heaviest concern decides, and the policy gives the interval and the words."""

from collections.abc import Iterable, Mapping, Sequence

from chondroid.contract.result import Action, Change, Recommendation, Result
from chondroid.contract.thresholds import SURVEILLANCE_MONTHS
from chondroid.contract.wording import months_text
from chondroid.lesion.concerns import OURS, SAMPATH_KUMAR, Concern, Weight, concerns
from chondroid.lesion.policy import BUILT_IN, MONTHS, Phrase, Policy

_DECIDED: Mapping[Weight, tuple[Action, Phrase, Weight]] = {  # and the lightest concern that is named
    Weight.REFER: ("refer", "refer", Weight.OPINION),
    Weight.OPINION: ("refer", "opinion", Weight.OPINION),
    Weight.MISSING: ("incomplete", "incomplete", Weight.MISSING),
    Weight.NO_RULE: ("follow_up", "no_rule", Weight.OPEN),
    Weight.NO_MRI: ("follow_up", "mri", Weight.OPEN),
}
# A scan that comes this share of its scheduled time early still counts as that scan.
_EARLY_SHARE = 1 / 6


def recommend(result: Result, policy: Policy = BUILT_IN) -> Recommendation:
    found = sorted(concerns(result), key=lambda concern: -concern.weight)
    if found and found[0].weight in _DECIDED:
        action, phrase, lightest = _DECIDED[found[0].weight]
        named = [concern for concern in found if concern.weight >= lightest]
        sources = [concern.source for concern in named]
        return _advice(policy, action, phrase, [concern.reason for concern in named], sources)
    return _by_schedule(result, policy, found)


def _by_schedule(result: Result, policy: Policy, found: Sequence[Concern]) -> Recommendation:
    """For an adult's long bone with nothing to refer."""
    category, soonest = result.triage.bactip, policy.schedule(None)
    schedule = policy.schedule(category)
    source = SAMPATH_KUMAR if policy is BUILT_IN else "the centre's policy"
    if not schedule and not found:
        reason = f"BACTIP {category}, with every sign assessed and none worrying."
        if policy is BUILT_IN:
            reason += " In two published series, every such lesion was benign."
            source = f"{OURS}, from BACTIP's two validations"
        return _advice(policy, "none", "none", [reason], [source])

    changes = result.follow_up.visits if result.follow_up else ()
    watched_months = max((change.months or 0 for change in changes), default=0)
    due = [month for month in schedule or soonest if watched_months < month * (1 - _EARLY_SHARE)]
    waits = [max(1, round(month - watched_months)) for month in due[:1]]
    is_cautioned = any(concern.weight == Weight.CAUTION for concern in found)
    if is_cautioned:
        waits.append(min(soonest[0], SURVEILLANCE_MONTHS[0]))
    # Nothing soothing stands beside a caution.
    reasons = [] if is_cautioned else _grounds(category, changes, watched_months)
    reasons += [concern.reason for concern in found]
    # The schedule is published. That a concern keeps a lesion on it, or brings a scan forward, is ours.
    sources = [source, *(each.source for each in found)]
    if waits:
        if watched_months >= 1 and not is_cautioned:
            reasons.append(f"It is due {due[0]} months after the first examination.")
        return _advice(policy, "follow_up", "follow_up", reasons, sources, min(waits))
    if (
        policy.discharge_when_stable
        and category
        and not found
        and not any(each.unconfirmed for each in changes)
    ):
        return _advice(policy, "none", "none", reasons, [source])
    return _advice(policy, "follow_up", "schedule_complete", reasons, sources)


def _grounds(category: str | None, changes: Sequence[Change], watched_months: float) -> list[str]:
    grounds = [
        f"BACTIP {category}, which is not referred."
        if category
        else "None of the rules used here calls for referral."
    ]
    if watched_months >= 1 and all(change.verdict == "not_grown" for change in changes):
        is_early = watched_months < SURVEILLANCE_MONTHS[0] * (1 - _EARLY_SHARE)
        caveat = ", which is too soon to call it stable" * is_early
        grounds.append(f"No growth above 6 mm in {months_text(watched_months)}{caveat}.")
    return grounds


def _advice(
    policy: Policy,
    action: Action,
    phrase: Phrase,
    reasons: Iterable[str],
    sources: Iterable[str],
    months: int | None = None,
) -> Recommendation:
    return Recommendation(
        action=action,
        text=policy.say(phrase).replace(MONTHS, str(months)).replace(" 1 months", " 1 month"),
        reasons=list(dict.fromkeys(reasons)),
        source="; ".join(dict.fromkeys(sources)),
        months=months,
        policy=None if policy is BUILT_IN else " ".join(policy.name.split()),
    )
