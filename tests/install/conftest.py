import shutil

import pytest
from tools import ROOT, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that changes not yet committed are tested."""
    folder = tmp_path_factory.mktemp("repository")
    for part in ("generated", "generator", "include", "kernels", "src"):
        shutil.copytree(ROOT / part, folder / part, symlinks=True)
    for name in ("CMakeLists.txt", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder
