import os
from pathlib import Path

import pytest
from tools import RELEASES


def pytest_report_header():
    return f"CUDA releases under test: {' '.join(RELEASES)}"


def pytest_terminal_summary(terminalreporter):
    """Leaves the counts where ./dev test adds them up."""
    if "CULVERT_TEST_RELEASES" not in os.environ:
        checked = " ".join(RELEASES) or "none, since its release has not been added"
        terminalreporter.write_line(f"checked against the installed toolkit only: {checked}")
    if folder := os.environ.get("CULVERT_TEST_RESULTS"):
        count = {key: len(reports) for key, reports in terminalreporter.stats.items()}
        failed = count.get("failed", 0) + count.get("error", 0)
        line = f"{count.get('passed', 0)} {failed} {count.get('skipped', 0)}\n"
        Path(folder, "pytest.count").write_text(line)


@pytest.fixture
def generate(capsys):
    """Runs the generator's command line, and returns (exit status, output, errors)."""
    from culvert_generator.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
