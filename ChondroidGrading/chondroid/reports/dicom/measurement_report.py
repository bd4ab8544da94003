"""The result as a TID 1500 measurement report."""

from collections.abc import Sequence

import highdicom
import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from chondroid.contract.case import flip_ras_lps
from chondroid.contract.fields import Fields
from chondroid.contract.names import intended_use
from chondroid.contract.result import Measurements, Result
from chondroid.contract.sequences import sequence_of
from chondroid.contract.signature import Signature
from chondroid.contract.signs import CHECKLIST_LABELS
from chondroid.reports.dicom.segmentation import ABNORMAL_STRUCTURE, LESION
from chondroid.reports.dicom.source_images import PRODUCT, new_series

_OURS = "99CHONDROID"
_DEVICE_UID = "2.25.196118503624761237950871640284317459331"
_MM, _ML = Code("mm", "UCUM", "mm"), Code("ml", "UCUM", "ml")
_DEGREES, _RATIO = Code("deg", "UCUM", "degrees"), Code("1", "UCUM", "no units")
_DIAMETERS = {"length_mm": codes.SCT.Length, "width_mm": codes.SCT.Width, "depth_mm": codes.SCT.Depth}
_ANSWERS = {True: codes.SCT.Present, False: codes.SCT.Absent}
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
_PARTS = {"proximal": codes.SCT.Proximal, "distal": codes.SCT.Distal}
_BONES = {
    **{
        bone: getattr(codes.SCT, bone.capitalize())
        for bone in ("femur", "tibia", "fibula", "humerus", "ulna", "hand", "foot", "scapula", "spine", "rib")
    },
    "sternum": codes.SCT.Sternum,
    "skull": codes.SCT.Skull,
    "radius": codes.SCT.RadiusBone,
    "pelvis": codes.SCT.BoneStructureOfPelvis,
}
_HEADINGS = {
    "Findings": codes.DCM.Finding,
    "Comparison": Code("comparison", _OURS, "Comparison"),
    "Impression": codes.DCM.Impression,
    "Recommendation": codes.DCM.Recommendation,
}
_CT, _MRI = codes.cid100.CTUnspecifiedBodyRegion, codes.cid100.MRIUnspecifiedBodyRegion


def measurement_report(
    result: Result,
    images: Sequence[Dataset],
    seg: Dataset,
    signature: Signature,
    draws_lines: bool,
) -> Dataset:
    """`draws_lines`: the diameters were measured in these images' own frame of reference."""
    assert result.measurements is not None
    lesion = sr.TrackingIdentifier(highdicom.UID(), "Lesion")
    group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=lesion,
        referenced_segment=sr.ReferencedSegment(
            seg.SOPClassUID,
            seg.SOPInstanceUID,
            segment_number=1,
            source_series=sr.SourceSeriesForSegmentation(images[0].SeriesInstanceUID),
        ),
        finding_category=ABNORMAL_STRUCTURE,
        finding_type=LESION,
        finding_sites=_sites(result.fields),
        measurements=[*_sizes(result.measurements), *_other_numbers(result)],
        qualitative_evaluations=_evaluations(result),
    )
    # The template of a region has no place for lines, so they stand in a group of their own.
    lines = _lines(result.measurements, images[0].FrameOfReferenceUID) if draws_lines else []
    groups = (
        [group, sr.MeasurementsAndQualitativeEvaluations(lesion, measurements=lines)] if lines else [group]
    )
    is_ct = sequence_of(result.measurements.series or "") == "ct"
    report = sr.MeasurementReport(_observers(signature.reader), _CT if is_ct else _MRI, groups)
    report[0].ContentSequence.append(_text(result))
    return sr.Comprehensive3DSR(
        evidence=[*images, seg],
        content=report[0],
        is_complete=True,
        is_final=signature.final,
        coding_schemes=[highdicom.coding_schemes.CodingSchemeIdentificationItem(_OURS, PRODUCT)],
        **new_series(9002, "Lesion measurements"),
    )


def _observers(reader: str) -> sr.ObservationContext:
    device = sr.ObserverContext(
        codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, PRODUCT)
    )
    if not reader:
        return sr.ObservationContext(observer_device_context=device)
    # A typed name is not split into its parts. The mark at its end says that it has only one.
    name = sr.PersonObserverIdentifyingAttributes(reader if "^" in reader else f"{reader[:63]}^")
    return sr.ObservationContext(sr.ObserverContext(codes.DCM.Person, name), device)


def _sites(fields: Fields) -> list[sr.FindingSite]:
    words = (fields.site or "").split("_")
    bone = next((_BONES[word] for word in words if word in _BONES), codes.SCT.Bone)
    return [sr.FindingSite(bone, _SIDES.get(fields.side or ""), _PARTS.get(words[0]))]


def _sizes(measurements: Measurements) -> list[sr.Measurement]:
    assert measurements.volume_ml is not None
    diameters = [_number(_DIAMETERS[key], size_mm, _MM) for key, size_mm in measurements.diameters_mm.items()]
    return [*diameters, _number(codes.SCT.Volume, measurements.volume_ml, _ML)]


def _lines(measurements: Measurements, space: str) -> list[sr.Measurement]:
    """Where a reader's own line lay is not known here."""
    lines = []
    for key, diameter_mm in measurements.diameters_mm.items():
        if key not in measurements.corrected:
            ends_mm = np.array([flip_ras_lps(end) for end in measurements.lines_ras_mm[key]])
            line = sr.CoordinatesForMeasurement3D("POLYLINE", ends_mm, space)
            lines.append(_number(_DIAMETERS[key], diameter_mm, _MM, [line]))
    return lines


def _other_numbers(result: Result) -> list[sr.Measurement]:
    numbers = []
    if (arc_deg := result.fields.scalloping_arc_deg) is not None:
        numbers.append(_number(_ours("scalloping_arc", "Arc of endosteal scalloping"), arc_deg, _DEGREES))
    if result.follow_up and (total_mm := result.follow_up.total_growth_mm) is not None:
        numbers.append(_number(_ours("total_growth", "Growth totalled over three planes"), total_mm, _MM))
    for number, (name, probability) in enumerate((result.probabilities or {}).items(), 1):
        numbers.append(
            _number(_ours(f"probability_{number}", f"Model probability of {name}"), probability, _RATIO)
        )
    return numbers


def _evaluations(result: Result) -> list[sr.QualitativeEvaluation]:
    assert result.measurements is not None
    assert result.recommendation is not None
    action = result.recommendation.action
    pairs = [
        (_ours("action", "Recommended action"), _ours(action, action.replace("_", " "))),
        (_ours("lower_bound", "Sizes are lower bounds"), _ANSWERS[result.measurements.lower_bound]),
        *(
            (_ours(key, CHECKLIST_LABELS[key]), _ANSWERS[answer])
            for key, answer in result.fields.signs.items()
        ),
    ]
    if category := result.triage.bactip:
        pairs.append((_ours("bactip", "BACTIP category"), _ours(category, f"BACTIP {category}")))
    if result.follow_up:
        verdict = result.follow_up.verdict
        pairs.append((_ours("growth", "Growth"), _ours(verdict, verdict.replace("_", " "))))
    if result.grade:
        pairs.append((_ours("grade", "Model grade"), _ours(result.grade, result.grade_name or result.grade)))
    return [sr.QualitativeEvaluation(name, value) for name, value in pairs]


def _text(result: Result) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type="CONTAINS"
    )
    passages = [(_HEADINGS[heading], " ".join(lines)) for heading, lines in (result.text or {}).items()]
    passages.append((codes.DCM.Comment, intended_use(result.model)))
    container.ContentSequence = sr.ContentSequence(
        [sr.TextContentItem(*each, "CONTAINS") for each in passages]
    )
    return container


def _number(
    name: Code, value: float, unit: Code, line: list[sr.CoordinatesForMeasurement3D] | None = None
) -> sr.Measurement:
    return sr.Measurement(name, round(float(value), 4), unit, referenced_coordinates=line)


def _ours(value: str, meaning: str) -> Code:
    """A model's classes are a user's text, which may hold what a code may not."""
    value, meaning = (" ".join(text.replace("\\", "/").split()) for text in (value, meaning))
    return Code(value[:16], _OURS, meaning[:64])  # some readers know no longer code
