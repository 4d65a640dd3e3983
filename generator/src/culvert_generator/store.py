"""Reads and writes the output folder."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any, cast

from .emit.text import BANNER
from .errors import GeneratorError
from .model import FORMAT, TABLES, Description


def _layout(value: Any, depth: int, indent: str = "") -> str:
    """Spreads the outer `depth` levels over lines, so that a diff shows one entry a line."""
    inner = indent + " "
    if depth > 0 and isinstance(value, dict) and value:
        items = [
            f"{inner}{json.dumps(k)}: {_layout(v, depth - 1, inner)}" for k, v in value.items()
        ]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if depth > 0 and isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _layout(item, 0) for item in value) + f"\n{indent}]"
    return json.dumps(value, separators=(",", ":"))


def description_path(name: str) -> str:
    return f"api/{name}.json"


def description_text(description: Description) -> str:
    return _layout(description, 4) + "\n"


def read_description(folder: Path, name: str) -> Description | None:
    path = folder / description_path(name)
    if not path.exists():
        return None
    try:
        data = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise GeneratorError(f"{path}:{error.lineno}: {error.msg}") from error
    found = data.get("format") if isinstance(data, dict) else None
    if found != FORMAT:
        raise GeneratorError(f"{path}: its format is {found}, but this generator reads {FORMAT}")
    if not data.get("releases") or data.get("tables", {}).keys() != set(TABLES):
        raise GeneratorError(f"{path}: its releases or tables are missing")
    return cast(Description, data)


def differing(folder: Path, files: dict[str, str]) -> list[str]:
    """The files that are absent or hold other text. Line endings do not count."""
    return [
        name
        for name, text in files.items()
        if not (folder / name).exists()
        or (folder / name).read_text(encoding="utf-8-sig", errors="replace") != text
    ]


def write(folder: Path, files: dict[str, str]) -> list[str]:
    """Writes what differs, all of it aside first, so that a full disk changes nothing."""
    changed = differing(folder, files)
    if changed:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".staging-", dir=folder) as staging:
            for index, name in enumerate(changed):
                Path(staging, str(index)).write_bytes(files[name].encode())
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            for index, name in enumerate(changed):
                os.replace(Path(staging, str(index)), folder / name)
    return changed


def remove_orphans(folder: Path, files: dict[str, str], *, dry_run: bool) -> list[str]:
    """Removes the generated pages that are no longer among `files`."""
    others = [path for path in sorted(folder.glob("*.md")) if path.name not in files]
    orphans = [path for path in others if BANNER.encode() in path.read_bytes()]
    for path in [] if dry_run else orphans:
        path.unlink()
    return [path.name for path in orphans]
