"""Installs the generator with pip, and has that copy write generated/ again, byte for byte."""

import os
import shutil
import sys

import pytest
from tools import GENERATED, INSTALLED, RELEASES, ROOT, files_of, run

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def _regenerate(source, folder, *arguments):
    run(*PIP, "install", *OFFLINE, "--target", folder / "site", source)
    environment = {**os.environ, "PYTHONPATH": folder / "site"}
    run(folder / "site/bin/culvert-generate", *arguments, env=environment, cwd=folder)
    assert files_of(folder / "generated") == files_of(GENERATED)


@pytest.mark.skipif(INSTALLED.name not in RELEASES, reason="the model lacks the installed release")
def test_from_a_wheel_it_parses_the_headers(repository, tmp_path):
    run("git", "clone", repository, tmp_path / "clone")
    run(*PIP, "wheel", *OFFLINE, "-w", tmp_path, tmp_path / "clone/generator")
    shutil.rmtree(tmp_path / "clone")
    [wheel] = tmp_path.glob("culvert_generator-*-py3-none-any.whl")
    (tmp_path / "headers").mkdir()
    shutil.copy(INSTALLED.include / "cuda.h", tmp_path / "headers")
    _regenerate(wheel, tmp_path, "--project", ROOT, "--add", "headers")


def test_from_a_git_url_it_needs_only_the_description(repository, tmp_path):
    shutil.copytree(GENERATED / "api", tmp_path / "generated/api")
    _regenerate(f"git+{repository.as_uri()}#subdirectory=generator", tmp_path)
