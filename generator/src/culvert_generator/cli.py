"""The command line, which runs the stages in order."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from . import config, store
from .annotate import annotate, strip_annotations
from .emit import emit
from .errors import GeneratorError
from .merge import empty_history, merge, snapshot_at, snapshots_of
from .model import History, Library, release_number
from .parse import parse
from .releases import Source, find_sources
from .report import report


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="culvert-generate", description="Writes Culvert's API description and C wrappers."
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--add",
        metavar="DIR",
        type=Path,
        action="append",
        help="first merge the release whose headers are in DIR; repeat if they lie in several",
    )
    action.add_argument(
        "--diff", nargs=2, metavar=("OLD", "NEW"), help="compare two known releases; write nothing"
    )
    parser.add_argument("--release", help="the release being added, if no header states it")
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a file would change"
    )
    parser.add_argument("--output", metavar="DIR", type=Path, default=Path("generated"))
    parser.add_argument(
        "--libraries", metavar="DIR", type=Path, default=config.BUILT_IN, help="the TOML files"
    )
    arguments = parser.parse_args(argv)
    if arguments.release and not arguments.add:
        parser.error("--release goes with --add")
    return arguments


def _add(library: Library, history: History, source: Source) -> tuple[History, str]:
    release = source.release
    new = parse(library, source.header, source.folders, release)
    snapshots = snapshots_of(history)
    earlier = [known for known in snapshots if release_number(known) <= release_number(release)]
    if release in snapshots:
        text = report(library, f"{release} as known -> as found", snapshots[release], new)
    elif earlier:
        text = report(library, f"{earlier[-1]} -> {release}", snapshots[earlier[-1]], new)
    elif snapshots:
        oldest = history["releases"][0]
        text = report(library, f"{release} -> {oldest}", new, snapshots[oldest])
    else:
        text = report(library, f"{release}, its first release", snapshot_at(history, release), new)
    return merge({**snapshots, release: new}), text


def _diff(libraries: list[Library], histories: dict[str, History], old: str, new: str) -> None:
    known = sorted({r for h in histories.values() for r in h["releases"]}, key=release_number)
    for release in (old, new):
        if release not in known:
            raise GeneratorError(f"{release} is not a known release; these are: {' '.join(known)}")
    for library in libraries:
        history = histories[library["name"]]
        if lacking := [release for release in (old, new) if release not in history["releases"]]:
            print(f"{library['name']}: its header of {lacking[0]} has not been added")
        else:
            before, after = snapshot_at(history, old), snapshot_at(history, new)
            print(report(library, f"{old} -> {new}", before, after))


def _run(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    libraries = config.load_libraries(arguments.libraries)
    histories = {}
    for library in libraries:
        stored = store.read_description(output, library["name"])
        histories[library["name"]] = strip_annotations(stored) if stored else empty_history()
    if arguments.diff:
        _diff(libraries, histories, *arguments.diff)
        return 0

    reports = []
    sources = find_sources(libraries, arguments.add, arguments.release) if arguments.add else {}
    for library in libraries:
        name = library["name"]
        if name in sources:
            histories[name], text = _add(library, histories[name], sources[name])
            reports.append(text)
        elif not histories[name]["releases"]:
            reports.append(f"{name}: not generated, since no {library['header']} has been added")
        elif sources:
            reports.append(f"{name}: {library['header']} is absent, so its model is kept")

    known = [library for library in libraries if histories[library["name"]]["releases"]]
    if not known:
        raise GeneratorError(f"{output} holds no model; pass --output DIR, or --add a release")
    descriptions = [annotate(library, histories[library["name"]]) for library in known]
    files = emit(descriptions)
    for description in descriptions:
        path = store.description_path(description["library"]["name"])
        files[path] = store.description_text(description)

    changed = store.differing(output, files) if arguments.check else store.write(output, files)
    for text in reports:
        print(text)
    if arguments.check and changed:
        raise GeneratorError(f"{output} has drifted; regenerate {', '.join(changed)}")
    print(f"{output}: {len(changed)} of {len(files)} files changed")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(_arguments(argv))
    except BrokenPipeError:
        return 1  # The report's reader has left, as `head` does.
    except (GeneratorError, OSError, UnicodeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
