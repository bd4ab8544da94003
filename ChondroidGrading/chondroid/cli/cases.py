"""Answers about one case, and about the installation. Each imports only what it needs, which takes seconds."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import chondroid
from chondroid.contract import requests
from chondroid.contract.case import Case
from chondroid.contract.cortex_words import proposal_sentence
from chondroid.contract.errors import EXIT_DONE, EXIT_FAILED
from chondroid.contract.fields import FIELD_NAMES
from chondroid.contract.messages import Outcome
from chondroid.contract.records import to_json
from chondroid.contract.result import Result
from chondroid.contract.signature import Signature
from chondroid.contract.typed import name_key
from chondroid.storage.session import Session


def grade(request: requests.GradeRequest, session: Session) -> Outcome:
    from chondroid.reports.case_folder import case_folder

    case, options = case_and_options(request, case_id=request.case_id or request.out.resolve().name)
    signature, prepared = Signature.taken_from(options), options.pop("prepared")
    with case_folder(request.out, case, request.feature_table) as folder:
        graded = chondroid.grade(case, **options, session=session)
        result = graded.save(folder, signature=signature, prepared=prepared)
    outcome = graded_outcome(result, request.out)
    # The first note says which series were chosen.
    return (
        replace(outcome, summary="\n\n".join([*result.notes[:1], outcome.summary]))
        if request.study
        else outcome
    )


def outline(request: requests.OutlineRequest, session: Session) -> Outcome:
    return _drafted(chondroid.outline, request, request.out, session)


def outline_earlier(request: requests.OutlineEarlierRequest, session: Session) -> Outcome:
    return _drafted(chondroid.outline_earlier, request, request.out, session)


def _drafted(verb: Callable[..., Any], request: requests.Request, out: Path, session: Session) -> Outcome:
    from chondroid.api.outline import outline_folder

    case, options = case_and_options(request)
    with outline_folder(out, case) as folder:
        draft = verb(case, **options, session=session)
        path = draft.save(folder)
    data = {key: getattr(draft, key) for key in ("series", "source", "notes", "doubts")}
    summary = f"{draft}: {path}" if path else str(draft)
    return Outcome(summary, to_json({"mask": path and path.resolve(), **data}))


def cortex(request: requests.CortexRequest, session: Session) -> Outcome:
    found = chondroid.cortex(case_and_options(request)[0], session=session)
    return Outcome(proposal_sentence(found), {"cortex": found.to_json()})


def convert(request: requests.ConvertRequest, _session: Session) -> Outcome:
    from chondroid.api.convert import convert

    case, options = case_and_options(request)
    written = convert(case, request.out, **options)
    files = ", ".join(map(str, filter(None, [*written.images.values(), written.mask])))
    return Outcome("\n".join([*written.notes, f"Wrote {files}"]), written.to_json())


def doctor(request: requests.DoctorRequest, _session: Session) -> Outcome:
    from chondroid.api.doctor import doctor

    checks = doctor(**request.options())
    lines = [f"{'ok' if check.ok else 'FAILED':7}{check.title}: {check.detail}" for check in checks]
    passed = all(check.ok for check in checks)
    return Outcome("\n".join(lines), {"checks": to_json(checks)}, EXIT_DONE if passed else EXIT_FAILED)


def case_and_options(request: requests.Request, **changes: Any) -> tuple[Case, dict[str, Any]]:
    """What a request says of the case, and what it leaves for the verb."""
    given = request.options("out") | changes
    masks, texts = dict(given.pop("masks", {})), given.pop("fields", {})
    case = Case(
        mask=masks.pop("", None),
        series_masks=masks,
        fields={key: text for key, text in texts.items() if name_key(key) in FIELD_NAMES},
        predictors={key: text for key, text in texts.items() if name_key(key) not in FIELD_NAMES},
        **{name: given.pop(name) for name in list(given) if name in Case.__dataclass_fields__},
    )
    return case, given


def graded_outcome(result: Result, folder: Path) -> Outcome:
    about_files = [warning for warning in result.warnings if warning not in (result.paragraph or "")]
    summary = "\n\n".join([f"{result.paragraph}", *about_files, f"Report: {folder / 'report.html'}"])
    return Outcome(summary, {"result": result.to_json(), "folder": str(folder.resolve())})
