"""The merge stage: snapshots of single releases to one history, and back."""

from .model import TABLES, Entry, History, Snapshot, release_number


def empty_history() -> History:
    return {"releases": [], "tables": {table: {} for table in TABLES}}


def without_range(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key not in ("since", "until")}


def snapshot_at(history: History, release: str) -> Snapshot:
    """What the library declares in a release. One that it lacks is like the one before."""
    number = release_number(release)
    begun = {known for known in history["releases"] if release_number(known) <= number}
    return {
        table: {
            name: without_range(entry)
            for name, entries in names.items()
            for entry in entries
            if entry["since"] in begun and entry.get("until") not in begun
        }
        for table, names in history["tables"].items()
    }


def snapshots_of(history: History) -> dict[str, Snapshot]:
    """Releases in which an entry is the same share one object."""
    releases = history["releases"]
    places = {release: index for index, release in enumerate(releases)}
    snapshots: list[Snapshot] = [{table: {} for table in history["tables"]} for _ in releases]
    for table, names in history["tables"].items():
        for name, entries in names.items():
            for entry in entries:
                plain = without_range(entry)
                for snapshot in snapshots[
                    places[entry["since"]] : places.get(entry.get("until", ""))
                ]:
                    snapshot[table][name] = plain
    return dict(zip(releases, snapshots, strict=True))


def merge(snapshots: dict[str, Snapshot]) -> History:
    """The result does not depend on the order in which releases came."""
    history = empty_history()
    history["releases"] = releases = sorted(snapshots, key=release_number)
    for table in TABLES:
        for name in sorted({name for snapshot in snapshots.values() for name in snapshot[table]}):
            entries: list[Entry] = []
            previous = None
            for release in releases:
                current = snapshots[release][table].get(name)
                if current != previous:
                    if previous is not None:
                        entries[-1] = {"since": entries[-1]["since"], "until": release, **previous}
                    if current is not None:
                        entries.append({"since": release, **current})
                previous = current
            history["tables"][table][name] = entries
    return history
