"""Holds the committed descriptions to their schema, and their annotations to what else is known."""

import copy
import json
import re

import pytest
from jsonschema import Draft202012Validator
from tools import FURTHER, GENERATED, LIBRARIES

from culvert_generator import store
from culvert_generator.annotate import unknowns
from culvert_generator.merge import snapshots_of
from culvert_generator.model import resolve
from culvert_generator.pointers import is_handle, target_of

COMPLETE = ["culvert", "cuda", "cudart", "nvrtc", "nvjitlink"]
# Setters whose const value is tagged out, a getter whose result is tagged in, and two functions
# that clear the handle which they are given.
MISTAGGED = {
    "cuGraphKernelNodeSetAttribute.value",
    "cudaGraphKernelNodeSetAttribute.value",
    "cudaMemPoolGetAttribute.value",
    "nvrtcDestroyProgram.prog",
    "nvJitLinkDestroy.handle",
}


def _load(name):
    return store.read_description(GENERATED, name)


def _parameters(description):
    snapshots = snapshots_of(description)
    for name, entries in description["tables"]["functions"].items():
        for entry in entries:
            by_name = {parameter["name"]: parameter for parameter in entry["parameters"]}
            for parameter in entry["parameters"]:
                yield f"{name}.{parameter['name']}", parameter, by_name, snapshots[entry["since"]]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads((GENERATED / "api/schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("name", ["culvert", *LIBRARIES, *FURTHER])
def test_each_description_follows_the_schema(validator, name):
    validator.validate(_load(name))


def test_the_schema_refuses_what_is_wrong(validator):
    def parameter(description):
        return description["tables"]["functions"]["nvJitLinkCreate"][0]["parameters"][0]

    right = _load("nvjitlink")
    for spoil in (
        lambda d: d.update(format=2),
        lambda d: d.pop("handles"),
        lambda d: parameter(d)["use"].pop("kept"),
        lambda d: parameter(d)["use"].update(direction="up"),
        lambda d: parameter(d)["type"].update(builtin="int"),
    ):
        spoil(wrong := copy.deepcopy(right))
        assert not validator.is_valid(wrong)


@pytest.mark.parametrize("name", COMPLETE)
def test_nothing_is_unknown(name):
    description = _load(name)
    assert unknowns(description) == []
    for where, parameter, _, snapshot in _parameters(description):
        if target_of(parameter["type"], snapshot) and not is_handle(parameter["type"], snapshot):
            assert "use" in parameter or "callback" in parameter, where


def test_what_is_not_annotated_is_marked_unknown():
    description = _load("cublas")
    assert "cublasSgemm.C" in unknowns(description)
    uses = {where: parameter.get("use") for where, parameter, _, _ in _parameters(description)}
    rest = dict.fromkeys(("form", "nullable", "kept"), "unknown")
    assert uses["cublasSgemm.C"] == {"direction": "unknown", **rest}
    assert uses["cublasSgemm.A"] == {"direction": "in", "source": "type", **rest}


def test_directions_agree_with_the_headers_own_words():
    compared, differing = 0, set()
    for name in COMPLETE:
        for where, parameter, _, _ in _parameters(_load(name)):
            if "use" in parameter and "documented" in parameter:
                compared += 1
                if parameter["documented"] != parameter["use"]["direction"]:
                    differing.add(where)
    assert compared > 400
    assert differing == MISTAGGED


@pytest.mark.parametrize("name", COMPLETE)
def test_annotations_agree_with_their_neighbours(name):
    for where, parameter, others, snapshot in _parameters(_load(name)):
        use, callback = parameter.get("use", {}), parameter.get("callback", {})
        if "length" in use:
            length = others[use["length"]]
            type_ = target_of(length["type"], snapshot) or length["type"]
            assert re.search("int|long", resolve(type_, snapshot)["builtin"]), where
            assert length.get("use", {"direction": "inout"})["direction"] == "inout", where
        if "needed" in use:
            assert use["nullable"] and others[use["needed"]]["use"]["direction"] != "in", where
        if "data" in callback:
            data = others[callback["data"]]["use"]
            assert data["form"] == "data" and data["kept"], where
        if callback.get("lifetime") == "until_ended":
            assert callback["ended_by"], where


@pytest.mark.parametrize("name", COMPLETE)
def test_what_ends_an_output_also_ends_its_type(name):
    description = _load(name)
    for where, parameter, _, snapshot in _parameters(description):
        if enders := parameter.get("use", {}).get("ended_by"):
            type_ = target_of(parameter["type"], snapshot).get("typedef")
            if handle := description["handles"].get(type_):
                assert set(enders) <= set(handle["ended_by"]), where


def test_the_runtime_agrees_with_the_driver():
    """Where a function and a parameter have the same names in both, so have the facts."""
    facts = {}
    for name, prefix in (("cuda", "cu"), ("cudart", "cuda")):
        facts[name] = {
            where.removeprefix(prefix): [use[key] for key in ("direction", "form", "kept")]
            for where, parameter, _, _ in _parameters(_load(name))
            if (use := parameter.get("use"))
        }
    shared = facts["cuda"].keys() & facts["cudart"].keys()
    assert len(shared) > 150
    differing = {key for key in shared if facts["cuda"][key] != facts["cudart"][key]}
    # The runtime declares the first as void *, and the second is another thing there.
    assert differing == {"GraphMemFreeNodeGetParams.dptr_out", "PointerGetAttributes.attributes"}


def test_the_hard_cases():
    cuda = _load("cuda")
    found = {where: p.get("use") or p.get("callback") for where, p, _, _ in _parameters(cuda)}
    for where, facts in {
        "cuMemcpyHtoD.srcHost": {"length": "ByteCount", "unit": "bytes", "kept": False},
        "cuMemcpyHtoDAsync.srcHost": {"direction": "in", "kept": True},
        "cuLaunchKernel.kernelParams": {"direction": "in", "form": "implied"},
        "cuGraphGetNodes.nodes": {"unit": "elements", "needed": "numNodes", "nullable": True},
        "cuDeviceGetName.name": {"direction": "out", "form": "text", "length": "len"},
        "cuCtxGetCurrent.pctx": {"ended_by": []},
        "cuStreamCreate.phStream": {"ended_by": ["cuStreamDestroy"]},
        "cuStreamAddCallback.callback": {"lifetime": "once", "data_argument": 2},
        "cuOccupancyMaxPotentialBlockSize.blockSizeToDynamicSMemSize": {"lifetime": "call"},
    }.items():
        assert found[where].items() >= facts.items(), where
    assert cuda["tables"]["functions"]["cuEventQuery"][-1]["answers"] == ["CUDA_ERROR_NOT_READY"]
    [function, _] = cuda["tables"]["records"]["struct CUDA_HOST_NODE_PARAMS_st"][-1]["fields"]
    assert function["callback"].items() >= {"lifetime": "work", "data": "userData"}.items()
