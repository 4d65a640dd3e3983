"""Culvert's own API: its description, the bindable subset, and the reference."""

import re
import shutil

import pytest
from layouts import layout_program
from tools import GENERATED, ROOT, run

from culvert_generator import config, store
from culvert_generator.annotate import annotate, unknowns
from culvert_generator.emit.reference import reference
from culvert_generator.errors import GeneratorError
from culvert_generator.merge import snapshot_at
from culvert_generator.own.parse import parse_project

INCLUDES = [f"-I{ROOT}/include", f"-I{GENERATED}/include"]
OPENING = "/* Things. */\n#include <culvert/handles.h>\n"
THING = """/** A thing. */
typedef struct cul_thing { uint64_t id; } cul_thing;
typedef struct cul_thing_options {
    size_t size;
    /** Sizes, à <la> carte | *so*. */
    const int32_t *sizes;
    size_t size_count;
} cul_thing_options;
typedef enum cul_mood { /** Calm. */ CUL_MOOD_CALM, CUL_MOOD_CROSS } cul_mood;
/** Makes one.
 *  @param name  May be NULL.
 *  @param[out] thing  End with cul_thing_release(). */
CUL_API cul_status cul_thing_create(const char *name, const void *code, size_t bytes,
                                    const cul_thing_options *options, cul_thing *thing);
/** Like cul_thing_create(), but gives CUL_TIMED_OUT. */
CUL_API cul_status cul_thing_find(const void *mystery, cul_thing *thing);
/** Ends it. */
CUL_API cul_status cul_thing_release(cul_thing thing);
"""


def _newest(description):
    return snapshot_at(description, description["releases"][-1])


@pytest.fixture
def describe(tmp_path):
    """Describes a copy of the project that has one more header."""
    project = tmp_path / "mi proyecto é"
    shutil.copytree(ROOT / "include", project / "include")
    shutil.copy(ROOT / "CMakeLists.txt", project)
    library = config.load_library(config.OWN_FILE)

    def with_header(text):
        data = text if isinstance(text, bytes) else text.encode()
        (project / "include/culvert/thing.h").write_bytes(data)
        return annotate(library, parse_project(library, project, []))

    return with_header


def test_the_committed_description_and_reference_are_what_the_headers_give(generate):
    status, _, errors = generate("--project", ROOT, "--output", GENERATED, "--check")
    assert status == 0, errors
    pages = reference(store.read_description(GENERATED, "culvert"))
    assert {path.name for path in (ROOT / "docs/reference").iterdir()} == pages.keys()


def test_functions_and_layouts_are_the_compilers(tmp_path):
    description = store.read_description(GENERATED, "culvert")
    snapshot, header = _newest(description), tmp_path / "all.h"
    header.write_text("".join(f"#include <culvert/{name}>\n" for name in description["headers"]))
    run("gcc", *INCLUDES, "-fsyntax-only", "-aux-info", tmp_path / "aux", "-xc", header)
    declared = re.findall(r"extern [^(]*?(cul_\w+) \(", (tmp_path / "aux").read_text())
    assert set(declared) == snapshot["functions"].keys()
    text = layout_program(header, snapshot)
    run("cc", "-std=c11", "-w", *INCLUDES, "-xc", "-", "-o", tmp_path / "a", input=text)
    run(tmp_path / "a")


def test_every_link_in_the_reference_leads_somewhere():
    folder = ROOT / "docs/reference"
    links = {link for p in folder.iterdir() for link in re.findall(r"\]\((.+?)\)", p.read_text())}
    assert len(links) > 50
    for page, _, anchor in (link.partition("#") for link in links):
        text = (folder / page).read_text().lower()
        assert not anchor or f"## {anchor}\n" in text


def test_a_new_header_gets_its_facts_from_the_conventions(describe):
    description = describe(OPENING + THING)
    snapshot = _newest(description)
    uses = {
        p["name"]: p.get("use") for p in snapshot["functions"]["cul_thing_create"]["parameters"]
    }
    assert uses["name"].items() >= {"form": "text", "nullable": True}.items()
    assert uses["code"].items() >= {"length": "bytes", "unit": "bytes", "nullable": False}.items()
    assert uses["options"].items() >= {"direction": "in", "form": "one", "nullable": True}.items()
    assert uses["thing"].items() >= {"direction": "out", "ended_by": ["cul_thing_release"]}.items()
    find = snapshot["functions"]["cul_thing_find"]
    assert find["parameters"][1]["use"] == uses["thing"]
    assert find["answers"] == ["CUL_TIMED_OUT"]
    assert description["handles"]["cul_thing"] == {"ended_by": ["cul_thing_release"]}
    options = snapshot["records"]["struct cul_thing_options"]
    assert options["sized"] and options["fields"][1]["use"]["length"] == "size_count"
    assert "doc" not in snapshot["enumerators"]["CUL_MOOD_CROSS"]
    assert unknowns(description) == ["cul_thing_find.mystery"]

    page = reference(description)["thing.md"]
    assert r"Sizes, à \<la\> carte \| \*so\*." in page
    assert "[`cul_thing_release()`](thing.md#cul_thing_release)" in page


def test_the_reference_follows_a_header_that_comes_and_goes(generate, tmp_path):
    for part in ("include", "generated"):
        shutil.copytree(ROOT / part, tmp_path / part)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    command = ["--project", tmp_path, "--output", tmp_path / "generated"]
    header, page = tmp_path / "include/culvert/thing.h", tmp_path / "docs/reference/thing.md"
    header.write_text(OPENING + THING, encoding="utf-8")
    assert "covers cul_thing_find.mystery" in generate(*command)[1] and page.exists()
    page.with_name("mine.md").write_text("Notes.")
    header.unlink()
    assert generate(*command)[0] == 0
    assert not page.exists() and page.with_name("mine.md").exists()


def test_a_header_as_people_save_it_gives_the_same_description(describe):
    saved = (OPENING + THING).replace("\n", "\r\n").rstrip().encode("utf-8-sig")
    assert describe(saved) == describe(OPENING + THING)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/** A. */ CUL_API cul_status cul_a(int a, ...);", "variadic"),
        ("typedef void (*cul_a_fn)(int a, ...);", "variadic"),
        ("typedef union cul_a { int a; } cul_a;", "union"),
        ("struct cul_a { union { int a; } b; };", "union"),
        ("struct cul_a { struct { int a; }; };", "nameless"),
        ("struct cul_a { int a : 3; };", "bit-field"),
        ("struct cul_a { int a; int b[]; };", "no length"),
        ("struct cul_a { cul_release_fn a; };", "function pointer"),
        ("struct cul_a { _Atomic(int) a; };", "atomic"),
        ("struct cul_a_options { int a; };", "size_t size"),
        ("extern int cul_a;", "no function"),
        ("/** A. */ CUL_API long double cul_a(void);", "long double"),
        ("/** A. */ CUL_API void *cul_a(void);", "returns a pointer"),
        ("/** A. */ CUL_API void cul_A(void);", "lower case"),
        ("/** A. */ CUL_API void cul_a(int);", "no name"),
        ("/** A. */ void cul_a(void);", "CUL_API"),
        ("CUL_API void cul_a(void);", "comment"),
        ("/** @param b B. */ CUL_API void cul_a(int a);", "no parameter b"),
        ("/** A. */ CUL_API void cul_a(cul_release_fn hook, void *data);", "release"),
        ("#define CUL_A 3", "only C"),
        ("#define CUL_A(x) (x)", "only C"),
        ("static inline int cul_a(void) { return 1; }", "only C"),
    ],
)
def test_what_cannot_be_bound_is_refused_at_its_line(describe, text, cause):
    with pytest.raises(GeneratorError, match=rf"thing\.h:3: .*{cause}"):
        describe(OPENING + text + "\n")
