"""A result in the scene: its nodes, its files, and its end when an input changes."""

import base64
import csv
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from chondroid.contract.errors import InputError, StepError
from chondroid.contract.result import Result
from chondroid.contract.sequences import series_label
from ChondroidGradingLib.scene import fingerprints, protractor, rulers
from ChondroidGradingLib.scene.lesion import Lesion
from ChondroidGradingLib.scene.outlines import add_segment, new_segmentation
from ChondroidGradingLib.scene.voxels import Node, Voxels

_OUTPUT_ROLE = "output"
SERIES_ATTRIBUTE = "ChondroidGrading.Series"
_FOLDER_ATTRIBUTE = "ChondroidGrading.Results"


def current_result(lesion: Lesion) -> Result | None:
    """The result, if every input is as it was. Otherwise the result and its nodes are removed."""
    if lesion.graded_anatomy is None or not lesion.in_scene:
        return None
    if not fingerprints.same_anatomy(lesion.graded_anatomy, fingerprints.anatomy(lesion)):
        clear(lesion, keep_rulers=False)
    elif lesion.graded_settings not in (None, fingerprints.settings(lesion)):
        clear(lesion, keep_rulers=True)
    return Result.from_json(lesion.last_result) if lesion.last_result else None


def store(lesion: Lesion, result: Result, folder: Path) -> None:
    """Takes in what `grade` wrote to the folder, as the result of the lesion's present inputs."""
    # Slicer would draw every view again after each of the dozens of changes.
    with slicer.util.RenderBlocker():
        _store(lesion, result, folder)


def _store(lesion: Lesion, result: Result, folder: Path) -> None:
    current_result(lesion)
    clear(lesion, keep_rulers=True)
    if result.measurements and result.measurements.lines_ras_mm:
        rulers.draw(lesion, result.measurements)
    add_outputs(
        lesion, [*_carried_outlines(result, folder), *_transforms(result, folder), *_features(folder)]
    )
    with slicer.util.NodeModify(lesion.node):
        lesion.graded_anatomy = fingerprints.anatomy(lesion)
        lesion.graded_settings = fingerprints.settings(lesion)
        lesion.last_files = _pack(folder)
        lesion.last_result = result.to_json()


def clear(lesion: Lesion, keep_rulers: bool) -> None:
    folder = _folder(lesion)
    transforms_in_use = [
        node.GetParentTransformNode() for node in slicer.util.getNodesByClass("vtkMRMLTransformableNode")
    ]
    with slicer.util.RenderBlocker(), slicer.util.NodeModify(lesion.node):
        lesion.last_result, lesion.last_files, lesion.graded_settings = None, "", None
        for node in outputs(lesion):
            # Removing a transform that the user has applied would move their scan.
            if node not in transforms_in_use:
                slicer.mrmlScene.RemoveNode(node)
        lesion.node.RemoveNodeReferenceIDs(_OUTPUT_ROLE)
        if not keep_rulers:
            rulers.remove(lesion)
            lesion.graded_anatomy = None
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    if folder and not hierarchy.GetNumberOfItemChildren(folder):
        hierarchy.RemoveItem(folder)


def remove_lesion(lesion: Lesion) -> None:
    """Its scans and its outline stay."""
    clear(lesion, keep_rulers=False)
    protractor.remove(lesion)
    slicer.mrmlScene.RemoveNode(lesion.node)


def remove_carried_outlines(lesion: Lesion) -> None:
    """For a scene that is closing, where Slicer logs errors about the segmentations in a folder."""
    for node in carried_outlines(lesion).values():
        slicer.mrmlScene.RemoveNode(node)


def outputs(lesion: Lesion) -> list[Node]:
    return lesion.referenced(_OUTPUT_ROLE)


def carried_outlines(lesion: Lesion) -> dict[str, Node]:
    """By series, for all but the outlined one."""
    return outputs_by_series(lesion, "vtkMRMLSegmentationNode")


def outputs_by_series(lesion: Lesion, node_class: str) -> dict[str, Node]:
    return {node.GetAttribute(SERIES_ATTRIBUTE): node for node in outputs(lesion) if node.IsA(node_class)}


def add_outputs(lesion: Lesion, nodes: Sequence[Node]) -> None:
    members = [*nodes, *rulers.lines(lesion).values()]
    if not members:
        return
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    name = _("{case} results").format(case=lesion.case_id)
    folder = _folder(lesion) or hierarchy.CreateFolderItem(hierarchy.GetSceneItemID(), name)
    hierarchy.SetItemName(folder, name)
    hierarchy.SetItemAttribute(folder, _FOLDER_ATTRIBUTE, "1")
    for node in members:
        hierarchy.CreateItem(folder, node)
    for node in nodes:
        lesion.node.AddNodeReferenceID(_OUTPUT_ROLE, node.GetID())


def required_result(lesion: Lesion) -> Result:
    if (result := current_result(lesion)) is None:
        raise InputError(_("'{case}' has no result. Grade it first.").format(case=lesion.case_id))
    return result


def result_files(lesion: Lesion) -> zipfile.ZipFile:
    required_result(lesion)
    return zipfile.ZipFile(io.BytesIO(base64.b64decode(lesion.last_files)))


def save_files(lesion: Lesion, folder: Path) -> None:
    """Writes what `chondroid grade --out` would have written."""
    files = result_files(lesion)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(_("{folder} is not empty. Choose a new folder.").format(folder=folder))
    files.extractall(folder)


def new_table(name: str, rows: Sequence[Sequence[str]]) -> Node:
    """The first row is the header. Cells are text, as in SlicerRadiomics: saving would round numbers."""
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableNode", name)
    with slicer.util.NodeModify(table):
        columns = [table.AddColumn() for _header in rows[0]]
        for column, (header, *cells) in zip(columns, zip(*rows, strict=True), strict=True):
            column.SetName(header)
            for cell in cells:
                column.InsertNextValue(cell)
        table.SetUseColumnTitleAsColumnHeader(True)
    return table


def _folder(lesion: Lesion) -> int:
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    items = map(hierarchy.GetItemByDataNode, [*outputs(lesion), *rulers.lines(lesion).values()])
    parents = [hierarchy.GetItemParent(item) for item in items if item]
    return next((parent for parent in parents if hierarchy.HasItemAttribute(parent, _FOLDER_ATTRIBUTE)), 0)


def _other_series(result: Result) -> list[str]:
    outlined = result.outline and result.outline.series
    return [series for series in result.registration if series != outlined]


def _carried_outlines(result: Result, folder: Path) -> list[Node]:
    nodes = []
    for series in _other_series(result):
        path = folder / "masks" / f"{series}.nrrd"
        if path.exists() and (mask := Voxels.read(path)).values.any():
            name = _("Outline on {series}") if result.registration[series].ok else _("Unaligned on {series}")
            node = new_segmentation(name.format(series=series_label(series)))
            add_segment(node, mask.cropped, result.case_id)
            node.SetAttribute(SERIES_ATTRIBUTE, series)
            node.GetDisplayNode().SetVisibility(False)
            nodes.append(node)
    return nodes


def _transforms(result: Result, folder: Path) -> list[Node]:
    nodes = []
    for series in _other_series(result):
        path = folder / "transforms" / f"{series}.tfm"
        if path.exists() and result.registration[series].ok:
            node = slicer.modules.transforms.logic().AddTransform(str(path), slicer.mrmlScene)
            if node is None:
                raise StepError(_("Slicer could not read {path}. Grade the case again.").format(path=path))
            node.SetName(_("{series} onto the outlined scan").format(series=series_label(series)))
            _forget_file(node)
            nodes.append(node)
    return nodes


def _forget_file(node: Node) -> None:
    """For a node read from a temporary file: Slicer must not offer to save it there, nor think it saved."""
    slicer.mrmlScene.RemoveNode(node.GetStorageNode())
    node.StorableModified()


def _features(folder: Path) -> list[Node]:
    if not (folder / "features.csv").exists():
        return []
    with (folder / "features.csv").open(encoding="utf-8-sig", newline="") as stream:
        return [new_table(_("Features"), list(csv.reader(stream)))]


def _pack(folder: Path) -> str:
    """As text, which a node can hold. The prepared images are large, and a DICOM SEG names the patient."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.parent != folder / "prepared" and path.suffix != ".dcm":
                is_packed = path.suffix in (".nrrd", ".pdf")
                archive.write(path, path.relative_to(folder), zipfile.ZIP_STORED if is_packed else None)
    return base64.b64encode(packed.getvalue()).decode()
