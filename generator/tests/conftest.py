import pytest
from tools import RELEASES


def pytest_terminal_summary(terminalreporter):
    checked = " ".join(RELEASES) or "none, since the installed one has not been added"
    terminalreporter.write_line(f"CUDA releases under test: {checked}")


@pytest.fixture
def generate(capsys):
    """Runs the generator's command line, and returns (exit status, output, errors)."""
    from culvert_generator.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
