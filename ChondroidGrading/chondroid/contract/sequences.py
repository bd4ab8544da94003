"""Sequence names. A *series* is a sequence with an optional plane: `t1` or `t1.cor`."""

from collections.abc import Iterable

from chondroid.contract.errors import InputError

# The order decides which image owns an outline that shares no image's grid.
SEQUENCE_LABELS = {
    "t1": "T1",
    "t2": "T2",
    "t2fs": "T2 fat-suppressed",
    "pdfs": "PD fat-suppressed",
    "stir": "STIR",
    "t1c": "T1 enhanced",
    "dwi": "DWI",
    "adc": "ADC",
    "ct": "CT",
}
SEQUENCES = tuple(SEQUENCE_LABELS)
MR_SEQUENCES = tuple(sequence for sequence in SEQUENCES if sequence != "ct")
PLANE_LABELS = {"ax": "axial", "cor": "coronal", "sag": "sagittal"}
PLANES = tuple(PLANE_LABELS)
ALL_SERIES = tuple(
    sequence + suffix for sequence in SEQUENCES for suffix in ("", *(f".{plane}" for plane in PLANES))
)


def parse_series(text: str) -> str:
    series = text.strip().lower()
    if series not in ALL_SERIES:
        raise InputError(
            f"'{text}' is not a sequence. Use one of {', '.join(SEQUENCES)}, "
            "with .ax, .cor or .sag after it where a sequence comes in several planes."
        )
    return series


def sequence_of(series: str) -> str:
    return series.partition(".")[0]


def in_standard_order(series: Iterable[str]) -> list[str]:
    """Results must not depend on the order of columns or arguments."""
    return sorted(series, key=ALL_SERIES.index)


def series_label(series: str) -> str:
    sequence, _, plane = series.partition(".")
    return f"{SEQUENCE_LABELS[sequence]} {PLANE_LABELS[plane]}" if plane else SEQUENCE_LABELS[sequence]


def short_series_label(series: str) -> str:
    """For the corner of an image."""
    return series_label(series).replace("fat-suppressed", "FS")
