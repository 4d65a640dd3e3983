import os
import shutil
import sys

import pytest
from tools import FETCHED, GENERATED, RELEASES, ROOT, files_of, run

from culvert_generator import config

HEADER = """/* A licence. */
#ifndef SMALL_H
#define SMALL_H
#include <stddef.h>
#define CUDA_VERSION 13020
typedef enum { SMALL_SUCCESS, SMALL_ERROR_INVALID_VALUE } smallResult;
/**
 * \\brief A sentence of the vendor's, with an accent: é.
 * \\param made - Returned thing
 */
smallResult smallMake(size_t *made, size_t bytes);
/* more */
#endif
"""
TOML = """name = "small"
title = "a small library"
domain = 9
header = "small.h"
release_macro = "CUDA_VERSION"
reference = "none"
soname = "libsmall.so.1"
ships_with = "toolkit"
status_type = "smallResult"
"""


class Small:
    """A library of one function, generated outside the project."""

    def __init__(self, folder, generate):
        self.folder, self.output, self._generate = folder, folder / "out put", generate
        self.header, self.toml = folder / 'in "cludé"/small.h', folder / "small.toml"
        self.header.parent.mkdir()
        self.toml.write_text(TOML)

    def run(self, *arguments):
        return self._generate("--libraries", self.folder, "--output", self.output, *arguments)

    def add(self, text, *arguments):
        self.header.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.run("--add", self.header.parent, *arguments)

    def refuses(self, outcome, *words):
        status, _, errors = outcome
        assert status == 1
        assert all(word in errors for word in words), errors
        assert files_of(self.output) == self.before


@pytest.fixture
def small(tmp_path, generate):
    library = Small(tmp_path, generate)
    assert library.add(HEADER)[0] == 0
    library.before = files_of(library.output)
    return library


def test_the_committed_output_has_not_drifted(generate):
    status, output, errors = generate("--output", GENERATED, "--check")
    assert status == 0, errors
    assert f"0 of {len(files_of(GENERATED))} files" in output


@pytest.mark.parametrize("release", RELEASES)
def test_the_committed_model_is_what_the_headers_give(generate, release):
    folders = [f"--add={folder}" for folder in RELEASES[release].folders]
    folders += [f"--add={FETCHED[release]}"] if release in FETCHED else []
    status, output, errors = generate("--output", GENERATED, "--check", *folders)
    assert status == 0, output + errors


def test_output_does_not_depend_on_hashing_or_on_old_output(tmp_path):
    shutil.copytree(GENERATED / "api", tmp_path / "api")
    environment = {**os.environ, "PYTHONPATH": ROOT / "generator/src", "PYTHONHASHSEED": "7"}
    run(sys.executable, "-m", "culvert_generator", "--output", tmp_path, env=environment)
    assert files_of(tmp_path) == files_of(GENERATED)


def test_drift_is_found_and_mended(small):
    (small.output / "src/small.c").write_text("edited")
    status, _, errors = small.run("--check")
    assert status == 1 and "src/small.c" in errors
    assert small.run()[0] == 0
    assert files_of(small.output) == small.before


def test_two_known_releases_can_be_compared(generate):
    status, output, _ = generate("--output", GENERATED, "--diff", "12.9", "13.0")
    assert status == 0
    assert "symbol: cuCtxCreate_v2 -> cuCtxCreate_v4" in output
    assert "struct cudaDeviceProp\n      size: 1032 -> 1008" in output
    status, _, errors = generate("--output", GENERATED, "--diff", "12.9", "11.0")
    assert status == 1 and "11.0 is not a known release" in errors
    status, output, _ = generate("--output", GENERATED, "--diff", "nccl:2.21", "nccl:2.28")
    assert status == 0 and "function ncclAlltoAll\n" in output and "cuda:" not in output


def test_the_vendors_sentences_stay_out(small):
    assert not any(b"sentence" in text or b"thing" in text for text in small.before.values())


@pytest.mark.parametrize(
    "saved",
    [
        HEADER.replace("\n", "\r\n").encode(),
        HEADER.encode("utf-8-sig"),
        HEADER.replace("\n", "\r\n").encode("utf-8-sig").rstrip(),
        HEADER.encode("latin-1"),
    ],
    ids=["crlf", "bom", "all", "latin-1"],
)
def test_a_header_as_people_save_it_gives_the_same_output(small, saved):
    assert small.add(saved)[0] == 0
    assert files_of(small.output) == small.before


def test_a_header_cut_anywhere_stops_the_run(small):
    for length in range(0, len(HEADER.rstrip()), 3):
        outcome = small.add(HEADER[:length])
        small.refuses(outcome, f"{small.header}:")
        assert outcome[2].split("small.h:")[1][0].isdigit()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('#include "absent.h"', "absent.h"),
        ("smallResult smallBroken(unknown_t value);", "unknown_t"),
        ("typedef _BitInt(7) smallOdd;", "cannot express"),
        ("enum smallLater; smallResult smallUse(enum smallLater *later);", "never defined"),
        ("static inline smallResult smallTwo(size_t *m) { return smallMake(m, 2); }", "inline"),
        ("static smallResult smallNowhere(void);", "no body"),
        ("smallResult smallNameless(struct { int a; } *value);", "nameless"),
        ("int smallPrint(const char *format, ...);", "variadic"),
        ('__asm__("nop");', "cannot express"),
        ("static const int smallTable[] = {1, 2};", "smallTable"),
    ],
)
def test_what_cannot_be_modelled_stops_the_run_at_its_line(small, text, cause):
    small.refuses(small.add(HEADER.replace("/* more */", text)), f"{small.header}:12:", cause)


def test_a_status_too_wide_stops_the_run(small):
    text = HEADER.replace("INVALID_VALUE", "HUGE = 1 << 20")
    small.refuses(small.add(text), "small.h:6:", "SMALL_ERROR_HUGE")


def test_missing_input_stops_the_run(small):
    small.refuses(small.run("--add", small.folder / "nowhere"), "nowhere: no such folder")
    small.refuses(small.run("--add", small.folder), "none of small.h is here")
    small.refuses(small.add(HEADER, "--release", "12.0"), "is of release 13.2")
    twin = shutil.copytree(small.header.parent, small.folder / "twin")
    small.refuses(small.add(HEADER, "--add", twin), "add one at a time")
    small.refuses(small.add(HEADER.encode("utf-16")), "small.h", "UTF-16")


def test_a_header_that_states_no_release_needs_to_be_told(small):
    small.toml.write_text(TOML.replace('release_macro = "CUDA_VERSION"', ""))
    small.refuses(small.add(HEADER), "--release")
    small.refuses(small.add(HEADER, "--release", "next"), "'next' is not a release")
    assert "13.2 -> 13.10" in small.add(HEADER, "--release", "13.10")[1]


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (TOML + "colour = 1", "unknown key 'colour'"),
        (TOML + "[", "small.toml"),
        (TOML.replace("domain = 9", ""), "lacks the key 'domain'"),
        (TOML.replace("domain = 9", 'domain = "9"'), "domain must be of type int"),
        (TOML + 'answers = ["SMALL_LATER"]', "status SMALL_LATER"),
        (TOML + 'parameters.smallMake.bytes = "in"', "smallMake.bytes"),
        (TOML + 'parameters.smallMake.made = "out up"', "'up' is unknown"),
        (TOML + 'parameters.smallMake.made = "in out"', "'out' is unknown, or does not fit"),
        (TOML + 'parameters.smallMake.made = "nullable"', "needs one of in, out"),
        (TOML + 'parameters.smallMake.made = "out kept=no"', "takes no value"),
        (TOML + 'parameters.smallMake.made = "out elements=count"', "no 'count' beside it"),
        (TOML + 'parameters.smallMake.made = "out text"', "only a pointer to char"),
        (TOML + 'parameters.smallMake.made = "out owned"', "needs the functions"),
        (TOML + 'parameters.smallMake.made = "out owned=smallEnd"', "function smallEnd"),
        (TOML + "handles.smallThing = []", "type smallThing"),
        (TOML + 'version_macros = ["ONE"]', "a major's macro and a minor's"),
        (TOML.replace('"small"', '"schema"'), "is taken"),
    ],
)
def test_a_wrong_library_file_is_named(small, toml, cause):
    small.toml.write_text(toml)
    small.refuses(small.run(), cause)


def test_annotations_come_and_go_without_a_header(small):
    small.toml.write_text(TOML + 'parameters.smallMake.made = "inout"')
    assert small.run()[0] == 0
    assert "made=%p" in (small.output / "src/small.c").read_text()
    small.toml.write_text(TOML)
    assert small.run()[0] == 0
    assert files_of(small.output) == small.before


def test_a_hint_stays_text(small):
    small.toml.write_text(
        TOML + '[[hints]]\nstatuses = ["SMALL_ERROR_INVALID_VALUE"]\ntext = \'a "b" \\ ??/ é\''
    )
    assert small.run()[0] == 0
    literal = r'"a \042b\042 \134 \077\077/ \303\251"'
    assert literal in (small.output / "src/statuses.c").read_text()


@pytest.mark.parametrize(("old", "new"), [('"format": 1', '"format": 2'), ('"tables": {', "")])
def test_a_model_that_cannot_be_read_is_kept(small, old, new):
    path = small.output / "api/small.json"
    path.write_text(path.read_text().replace(old, new))
    small.before = files_of(small.output)
    small.refuses(small.add(HEADER), str(path))


def test_the_built_in_libraries_keep_their_domains():
    domains = {
        library["name"]: library["domain"] for library in config.load_libraries(config.BUILT_IN)
    }
    kept = ["cuda", "cudart", "nvrtc", "nvjitlink", "nvml", "cublas", "cufft", "nccl"]
    assert [domains[name] for name in kept] == [2, 3, 4, 5, 6, 7, 8, 9]


def test_a_foreign_header_gives_only_the_types_that_are_used(small):
    other = "typedef int otherUsed; typedef int otherUnused; int otherCall(void);"
    small.header.with_name("inner.h").write_text(other)
    small.toml.write_text(TOML + 'foreign_headers = ["in*.h"]')
    text = HEADER.replace(
        "/* more */", '#include "inner.h"\nsmallResult smallUse(otherUsed value);'
    )
    assert small.add(text)[0] == 0
    model = (small.output / "api/small.json").read_text()
    assert "otherUsed" in model and "otherUnused" not in model and "otherCall" not in model


def test_a_missing_header_is_not_taken_from_another_toolkit(small, monkeypatch):
    (small.folder / "part.h").write_text("/* NVIDIA */ typedef int smallPart;")
    monkeypatch.setenv("C_INCLUDE_PATH", str(small.folder))
    outcome = small.add(HEADER.replace("/* more */", '#include "part.h"'))
    small.refuses(outcome, f"{small.header}:12: part.h is missing")
