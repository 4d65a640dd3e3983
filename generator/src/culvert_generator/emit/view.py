"""What the emitters of one library share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from ..cdecl import parameter_list
from ..merge import snapshots_of
from ..model import (
    Description,
    Function,
    Parameter,
    Signature,
    release_number,
    resolve,
    status_enum,
)


@dataclass
class Run:
    """Consecutive releases in which a function is the same in some respect."""

    function: Function  # As the last of them has it.
    releases: list[str]
    since: int | None  # None from the oldest known release,
    until: int | None  # and None up to the newest.

    def guard(self, since_format: str, until_format: str) -> str:
        bounds = ((since_format, self.since), (until_format, self.until))
        return " && ".join(text.format(bound) for text, bound in bounds if bound)


class View:
    def __init__(self, description: Description):
        self.description = description
        self.library = description["library"]
        self.name = self.library["name"]
        self.domain = f"CUL_DOMAIN_{self.name.upper()}"
        self.has_own_numbers = "version_macros" in self.library
        # Whose releases it follows, as a message and as a macro's name spell that.
        self.product = self.library["title"] if self.has_own_numbers else "CUDA"
        self.scheme = self.name.upper() if self.has_own_numbers else "CUDA"
        self.built = f"CULVERT_{self.scheme}_VERSION"
        self.snapshots = snapshots_of(description)
        self.functions = list(description["tables"]["functions"])

    def runs(self, name: str, key: Callable[[Function], object]) -> list[Run]:
        """Splits the releases that have a function wherever `key` changes, dropping those in which
        it is None."""
        runs: list[Run] = []
        previous = last = None
        for index, (release, snapshot) in enumerate(self.snapshots.items()):
            function = cast(Function, snapshot["functions"].get(name))
            current = previous if function is last else key(function) if function else None
            if current != previous and previous is not None:
                runs[-1].until = release_number(release)
            if current is not None:
                if current != previous:
                    runs.append(Run(function, [], release_number(release) if index else None, None))
                runs[-1].function = function
                runs[-1].releases.append(release)
            previous, last = current, function
        return runs

    def build_guard(self, run: Run) -> str:
        return run.guard(f"{self.built} >= {{}}", f"{self.built} < {{}}")

    def returns_status(self, run: Run) -> bool:
        snapshot = self.snapshots[run.releases[-1]]
        enum = resolve(run.function["returns"], snapshot).get("enum")
        return enum == status_enum(self.library, snapshot)

    def result_parameter(self, run: Run) -> Parameter | None:
        """The out-parameter that a wrapper gains for a result that is not a status."""
        returns = run.function["returns"]
        resolved = resolve(returns, self.snapshots[run.releases[-1]])
        if self.returns_status(run) or resolved.get("builtin") == "void":
            return None
        name = "result"
        while any(parameter["name"] == name for parameter in run.function["parameters"]):
            name += "_"
        target = returns.copy()
        target.pop("qualifiers", None)
        return {"name": name, "type": {"pointer": target}}

    def wrapper_parameters(self, run: Run) -> Sequence[str]:
        result = self.result_parameter(run)
        signature: Signature = {
            "returns": {"typedef": "cul_status"},
            "parameters": [*run.function["parameters"], *([result] if result else [])],
        }
        return parameter_list(signature)


def per_thread_name(name: str) -> str:
    return f"{name}_ptsz"
