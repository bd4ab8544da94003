"""What `grade` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import SimpleITK as sitk

from chondroid.contract.case import File
from chondroid.contract.result import Result
from chondroid.contract.signature import Signature
from chondroid.reports.case_folder import Evidence, case_folder, report_html, write_case
from chondroid.reports.html import in_notebook
from chondroid.storage.output_folder import OutputFolder

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class GradedCase(Result):
    """A `Result` with its `masks`, its `features` if they were asked for, and `save`. A notebook shows its report."""

    _evidence: Evidence = field(compare=False)

    @property
    def masks(self) -> dict[str, sitk.Image]:
        """The outline on each series that it could be carried to, on the grid of that series' input."""
        return self._evidence.masks()

    @property
    def features(self) -> "pd.DataFrame | None":
        """With `feature_table=True`: every radiomic feature, with a column for each series."""
        sheet = self._evidence.feature_sheet
        return sheet.values.copy() if sheet else None

    def save(
        self, folder: File | OutputFolder, *, signature: Signature | None = None, prepared: bool = True
    ) -> Result:
        """Writes what `chondroid grade` writes, and returns the content of its result.json.

        With no `signature`, the HTML and the PDF are anonymous. `prepared` adds to a feature table the images and
        parameter files that it was computed from.
        """
        if not isinstance(folder, OutputFolder):
            folder = case_folder(folder, self._evidence.case)
        result = Result(**{name: value for name, value in vars(self).items() if name != "_evidence"})
        return write_case(folder, result, self._evidence, signature or Signature(), prepared)

    def __str__(self) -> str:
        return self.paragraph or ""

    def _repr_html_(self) -> str:
        return in_notebook(report_html(self, self._evidence))
