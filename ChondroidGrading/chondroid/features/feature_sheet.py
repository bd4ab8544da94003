"""One case's radiomics in SlicerRadiomics' layout, with the inputs from which it can compute them too."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from chondroid.cohort.sheets import write_sheet
from chondroid.contract.giving_way import checkpoint
from chondroid.features.columns import LESION
from chondroid.features.extraction import lesion_radiomics
from chondroid.features.protocol import Protocol
from chondroid.features.radiomics_input import prepare_for_radiomics
from chondroid.features.sources import Sources
from chondroid.imaging.images import write_image
from chondroid.storage.atomic import write_text


@dataclass(frozen=True)
class FeatureSheet:
    values: pd.DataFrame  # a row for each feature, and a column for each series
    sources: Sources
    protocol: Protocol

    @classmethod
    def of(cls, sources: Sources, protocol: Protocol) -> "FeatureSheet":
        columns = {
            series: lesion_radiomics(source, protocol)
            for series, source in sources.by_series.items()
            if protocol.parameters_for(source.sequence, LESION) is not None
        }
        return cls(pd.DataFrame(columns), sources, protocol)

    def write(self, folder: Path) -> None:
        names = pd.DataFrame(
            [feature.rsplit("_", 2) for feature in self.values.index],
            columns=["Image type", "Feature Class", "Feature Name"],
        )
        write_sheet(folder / "features.csv", names.join(self.values.reset_index(drop=True)))

    def write_prepared(self, folder: Path) -> None:
        for series in self.values:
            checkpoint()
            source = self.sources.by_series[series]
            write_image(folder / "prepared" / f"{series}.nrrd", prepare_for_radiomics(source.scan.image))
            write_image(folder / "prepared" / f"{series}_mask.nrrd", prepare_for_radiomics(source.mask))
            parameters = self.protocol.parameters_for(source.sequence, LESION)
            write_text(folder / "prepared" / f"{series}.yaml", yaml.safe_dump(parameters))
