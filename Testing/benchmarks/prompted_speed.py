"""What a reader waits for, in a warm worker: python Testing/benchmarks/prompted_speed.py [fp32]

Each step is the panel's own request, with its files read and written. Times are seconds by the clock.
`fp32` runs as on a processor with no 16-bit arithmetic.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

sys.path.insert(0, str(Path(__file__).parents[1]))

from chondroid.cli import configure_libraries
from chondroid.cli.answering import answer
from chondroid.contract.requests import OutlineRequest
from chondroid.lesion.measurements import measure
from chondroid.storage.session import Session
from chondroid.teaching.phantoms.cohort import cohort_lesion
from chondroid.teaching.phantoms.scanner import scan_phantom

if __name__ == "__main__":
    configure_libraries()  # as the worker does
    import torch

    if "fp32" in sys.argv:
        torch.cpu.get_capabilities = dict
    session = Session()
    with tempfile.TemporaryDirectory() as folder:
        for index, series in enumerate(("t1.ax", "t2fs.cor", "t1.sag", "t1c.cor")):
            scan = scan_phantom(cohort_lesion(901, index), [series], "large")[series]
            sitk.WriteImage(scan.image, path := Path(folder, f"{index}.nrrd"))
            lines = measure(scan.mask, "t1", False, {}).lines_ras_mm
            whole = OutlineRequest(
                images={series: path}, line_ras_mm=lines["length_mm"], out=Path(folder, "out")
            )
            click = tuple(np.average(lines["width_mm"], axis=0, weights=(9, 1)).tolist())
            steps = {
                "first slice": replace(whole, one_slice=True),
                "the rest": whole,
                "a correction": replace(whole, not_points_ras_mm=[click]),
            }
            times = []
            for name, request in steps.items():
                start = time.perf_counter()
                assert answer(request, session).data["mask"]
                times.append(f"{name} {time.perf_counter() - start:.2f}")
            print(series, scan.image.GetSize(), ", ".join(times), "(loads the network)" * (index == 0))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
