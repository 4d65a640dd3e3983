"""What the docs name and link to exists."""

import fnmatch
import os
import re
from pathlib import Path

import pytest
from pages import FENCED, PAGES, ROOT

CCCL = Path(os.environ["CULVERT_TEST_CCCL"])
BUILD = Path(os.environ["CULVERT_PREFIX"])
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.S)
# The pages have their readers define these.
MADE_UP = {"CUL_DOMAIN_CURAND", "CULVERT_URL", "CULVERT_TAG"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def words_in(paths, comment=COMMENT):
    texts = (path.read_text(errors="replace") for path in paths if path.is_file())
    return {word for text in texts for word in re.findall(r"\w+", comment.sub("", text))}


@pytest.fixture(scope="module")
def declared():
    headers = [*ROOT.glob("include/**/*.h"), *ROOT.glob("generated/include/**/*.h")]
    return words_in([*headers, BUILD / "include/culvert/config.h"])


@pytest.fixture(scope="module")
def settings():
    """Variables of the environment and of CMake, some of which are made for each library."""
    folders = [".dev", "generated/src", "kernels", "src", "tests/sort", "tests/support"]
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    paths += [ROOT / "dev", BUILD / "CMakeCache.txt"]
    found = words_in(paths, re.compile(r"^\s*(#|//|/?\*) .*", re.M))
    libraries = [path.stem.upper() for path in ROOT.glob("generated/src/*.c")]
    return found | {f"CULVERT_{library}_INCLUDE_DIR" for library in libraries}


@each_page
def test_culvert_s_names_exist(page, declared, settings):
    missing = set()
    for name in set(re.findall(r"(?<![\w/.-])(?:cul|CUL|CULVERT)_[\w*]+", page.read_text())):
        # A name may stand for several: cul_*_release, CUL_KIND_ or cul_NAME_ptsz.
        pattern = re.sub(r"(?<=_)(NAME(?![A-Z])|$)", "*", name)
        known = declared | settings if name.startswith("CULVERT") else declared
        if name not in MADE_UP and name not in known and not fnmatch.filter(known, pattern):
            missing.add(name)
    assert missing == set()


def test_the_device_toolkit_s_names_exist():
    used = {name for page in PAGES for name in re.findall(r"\bcul::(\w+)", page.read_text())}
    assert used and used - words_in(ROOT.glob("include/**/*.cuh")) == set()


def test_nvidia_s_names_in_the_porting_page_exist(declared):
    text = (ROOT / "docs/porting.md").read_text()
    cuda = {f"cul_{name}" for name in re.findall(r"`((?:cu|cuda|nvrtc)[A-Z]\w+)`", text)}
    assert cuda and cuda - declared == set()
    thrust = set(re.findall(r"`thrust::(\w+)`", text))
    headers = [*CCCL.glob("thrust/*.h"), *CCCL.glob("thrust/iterator/*.h")]
    assert thrust and thrust - words_in(headers) == set()

    headers = [path.read_text() for path in CCCL.glob("cub/**/*.cuh")]
    cub = re.findall(r"`((?:Device|Block|Warp|Caching)\w+)(?:::(\w+))?`", text)
    assert cub
    for owner, member in cub:
        defining = [text for text in headers if re.search(rf"(struct|class) {owner}\s*[{{:]", text)]
        assert any(f"{member}(" in text for text in defining), f"{owner}::{member}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_and_paths_lead_somewhere(page):
    text = FENCED.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    top = "bench|docs|examples|generated|generator|include|kernels|src|tests"
    for path in re.findall(rf"`((?:{top})/[\w./-]*)`", text):
        assert (ROOT / path).exists(), path


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert {page.name for page in PAGES[1:]} - linked == set()
