"""The zip container of model and segmenter files. Members stay in memory; nothing is unpacked to disk."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chondroid.contract.errors import InputError
from chondroid.storage.atomic import replacing

_MANIFEST = "manifest.json"
MAX_MEMBERS = 10_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError, RuntimeError)


@dataclass(frozen=True)
class ArchiveKind:
    name: str  # "model" or "segmenter"
    newest_format: int
    max_unpacked_bytes: int


def write_archive(
    path: Path, kind: ArchiveKind, manifest: Mapping[str, Any], members: Mapping[str, bytes]
) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(archive_bytes(kind, manifest, members))


def archive_bytes(kind: ArchiveKind, manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> bytes:
    head = {"kind": kind.name, "format": kind.newest_format, **manifest}
    everything = {_MANIFEST: json.dumps(head, indent=1, allow_nan=False).encode(), **members}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in everything.items():
            # A bare ZipInfo has a fixed date, so the same content gives the same file.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_archive(path: Path, kind: ArchiveKind) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest, and the other members by name."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the {kind.name} file in it.")
    if not path.is_file():
        raise InputError(f"The {kind.name} file {path} does not exist. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, kind, archive.infolist())
            manifest = json.loads(archive.read(_MANIFEST))
            _check_manifest(path, kind, manifest)
            return manifest, {name: archive.read(name) for name in archive.namelist() if name != _MANIFEST}
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not a {kind.name} file ({error}). Check the path, or get a fresh copy."
        ) from error


def _check_size(path: Path, kind: ArchiveKind, members: list[zipfile.ZipInfo]) -> None:
    unpacked_bytes = sum(member.file_size for member in members)
    if unpacked_bytes > kind.max_unpacked_bytes or len(members) > MAX_MEMBERS:
        raise InputError(
            f"{path} unpacks to {unpacked_bytes / 2**20:,.0f} MB in {len(members):,} parts; the limits for a "
            f"{kind.name} file are {kind.max_unpacked_bytes / 2**20:,.0f} MB and {MAX_MEMBERS:,} parts. "
            "Ask its maker for a sound copy."
        )


def _check_manifest(path: Path, kind: ArchiveKind, manifest: dict[str, Any]) -> None:
    if manifest["kind"] != kind.name:
        raise InputError(
            f"{path} is a {manifest['kind']} file, not a {kind.name} file. Choose a {kind.name}."
        )
    if manifest["format"] > kind.newest_format:
        raise InputError(
            f"{path} has format {manifest['format']}, from a newer release; this one reads up to format "
            f"{kind.newest_format}. Update ChondroidGrading."
        )
