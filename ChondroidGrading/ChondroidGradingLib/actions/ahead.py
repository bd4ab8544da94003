"""Having the worker do the slow part of grading while the reader is still busy with the checklist.

That work spares a core, downloads nothing, and ends at its next checkpoint when the reader asks for anything. It
gives no result. Grade hands the scans over and hashes them again, so no unnoticed edit can get an old answer.
"""

from typing import Any

import slicer

from chondroid.contract import requests
from ChondroidGradingLib.actions.grading import hand_over, image_options
from ChondroidGradingLib.engine.tasks import Steps
from ChondroidGradingLib.engine.workers import Worker
from ChondroidGradingLib.scene import fingerprints
from ChondroidGradingLib.scene.lesion import Lesion

# Slicer stands still while it writes a scan, which nobody who has not asked for it should notice.
LARGEST_SCAN_MB = 160


def inputs(lesion: Lesion) -> Any:
    """All that the slow part depends on. None where there is nothing to work on, or too much to hand over."""
    anatomy = fingerprints.anatomy(lesion)
    sizes_mb = [slicer.util.arrayFromVolume(volume).nbytes / 1e6 for volume in lesion.scans.values()]
    if "outline" not in anatomy or not sizes_mb or max(sizes_mb) > LARGEST_SCAN_MB:
        return None
    return anatomy, image_options(lesion)


def work_ahead(worker: Worker, lesion: Lesion, feature_table: bool, stability: bool) -> Steps[None]:
    """Ends once the worker has the lesion. No answer comes back: a later request finds the work by its content."""
    with worker.ahead() as mailbox:
        case = yield from hand_over(lesion, mailbox.folder, None)
        # No image work depends on the fields, and a half-typed one would be refused.
        request = requests.GradeRequest(
            images=case.images,
            masks=case.masks,
            feature_table=feature_table,
            prepared=False,
            stability=stability,
            out=mailbox.folder / "out",
            **image_options(lesion),
        )
        mailbox.send_request(request, mailbox.folder)
