"""A case with no image: three diameters and the checklist."""

from collections.abc import Mapping

from chondroid.contract.case import Case
from chondroid.contract.errors import InputError
from chondroid.contract.fields import DIAMETERS
from chondroid.contract.result import Measurements, Result
from chondroid.contract.wording import listed
from chondroid.lesion.triage import triage

_NO_IMAGE = "There is no image, so there is no grade. The recommendation and the follow-up do not need one."


def calliper_measurements(diameters_mm: Mapping[str, float], series: str | None) -> Measurements:
    """The width is the greater of the two across the bone, as it is for an outline."""
    depth_mm, width_mm = sorted((diameters_mm["width_mm"], diameters_mm["depth_mm"]))
    return Measurements(
        diameters_mm["length_mm"], width_mm, depth_mm, None, series, False, {}, DIAMETERS, None
    )


def from_callipers(case: Case, case_id: str) -> Result:
    fields = case.fields
    if missing := [key for key in DIAMETERS if key not in fields.ruler_mm]:
        raise InputError(
            f"The case has no image, and no {listed(missing, 'or')}. Give an image, as in --image t1=PATH, or all "
            "three diameters."
        )
    if case.is_outlined or case.dicom:
        raise InputError(
            "The case has an outline or a DICOM series, but no image. Add it, as in --image t1=PATH."
        )
    measurements = calliper_measurements(fields.ruler_mm, fields.measured_on)
    found = triage(fields, measurements, [fields.measured_on] if fields.measured_on else [])
    return Result(
        case_id=case_id, reasons=[_NO_IMAGE], fields=fields, measurements=measurements, triage=found
    )
