"""The command line, which runs the stages in order."""

import argparse
import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from . import config, store
from .annotate import annotate, strip_annotations, unknowns
from .bind import emit_bindings
from .emit import emit
from .emit.reference import reference
from .errors import GeneratorError
from .merge import empty_history, merge, snapshot_at, snapshots_of
from .model import OWN, Description, History, Library, release_number
from .own.parse import parse_project
from .parse import parse
from .releases import Source, find_sources
from .report import report
from .schema import schema_text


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
    parser.add_argument(
        "--library",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="the TOML file of a further library; may be repeated",
    )
    parser.add_argument(
        "--project",
        metavar="DIR",
        type=Path,
        help="Culvert's source tree, for its own headers and for the models that the output lacks",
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
    """Compares CUDA's releases, or those of one library with its own numbers, as nccl:2.28."""
    name, _, old = old.rpartition(":")
    new = new.removeprefix(f"{name}:")
    libraries = [x for x in libraries if (x["name"] == name if name else "version_macros" not in x)]
    if not libraries:
        raise GeneratorError(f"no library is named '{name}'; write a release as 13.2 or nccl:2.28")
    histories = {library["name"]: histories[library["name"]] for library in libraries}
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


def _stored(name: str, folders: Sequence[Path]) -> History:
    for folder in folders:
        if stored := store.read_description(folder, name):
            return strip_annotations(stored)
    return empty_history()


def _describe_own(project: Path | None, output: Path, wrapped: list[Library]) -> list[Description]:
    """Culvert's own API: from its headers, or else as the output has it, if at all."""
    library = config.load_library(config.OWN_FILE)
    history = parse_project(library, project, wrapped) if project else _stored(OWN, [output])
    for name in (each["name"] for each in wrapped):
        if f"{name}.h" in history.get("headers", {}):
            raise GeneratorError(f"the name {name} is taken, by <culvert/{name}.h>")
    return [annotate(library, history)] if history["releases"] else []


def _run(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    project: Path | None = arguments.project
    libraries = config.load_libraries(arguments.libraries, arguments.library)
    folders = [output, project / "generated"] if project else [output]
    histories = {library["name"]: _stored(library["name"], folders) for library in libraries}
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
    own = _describe_own(project, output, known)
    everything = [*own, *(annotate(library, histories[library["name"]]) for library in known)]
    files = emit(everything) | emit_bindings(everything)
    files[store.description_path("schema")] = schema_text()
    for description in everything:
        path = store.description_path(description["library"]["name"])
        files[path] = store.description_text(description)
    for name in (name for description in own for name in unknowns(description)):
        reports.append(f"{OWN}: no convention of docs/description.md covers {name}")

    outputs = {output: files}
    if project and output.resolve() == (project / "generated").resolve():
        outputs[project / "docs/reference"] = reference(own[0])
    act = store.differing if arguments.check else store.write
    changed = [name for folder, texts in outputs.items() for name in act(folder, texts)]
    for folder in outputs.keys() - {output}:
        changed += store.remove_orphans(folder, outputs[folder], dry_run=arguments.check)
    for text in reports:
        print(text)
    if arguments.check and changed:
        raise GeneratorError(f"{output} has drifted; regenerate {', '.join(changed)}")
    print(f"{output}: {len(changed)} of {sum(map(len, outputs.values()))} files changed")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(_arguments(argv))
    except BrokenPipeError:
        return 1  # The report's reader has left, as `head` does.
    except (GeneratorError, OSError, UnicodeError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


def program() -> None:
    # The model is millions of small objects that last to the end, so collecting only costs time.
    gc.disable()
    sys.exit(main())
