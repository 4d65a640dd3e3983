"""Spells the model's types as C."""

from .model import Signature, Type


def declare(type_: Type, name: str = "", *, names: bool = True) -> str:
    """The declaration of `name`, or with no name the type's spelling."""
    qualifiers = "".join(f"{qualifier} " for qualifier in type_.get("qualifiers", []))
    if "pointer" in type_:
        target = type_["pointer"]
        inner = f"*{qualifiers}{name}".rstrip()
        bracketed = "array" in target or "function" in target
        return declare(target, f"({inner})" if bracketed else inner, names=names)
    if "array" in type_:
        length = "" if type_["length"] is None else type_["length"]
        return declare(type_["array"], f"{name}[{length}]", names=names)
    if "function" in type_:
        return prototype(type_["function"], name, names=names)
    if "vector" in type_:
        element = declare(type_["vector"])
        base = f"{element} __attribute__((vector_size({type_['length']} * sizeof({element}))))"
    elif "atomic" in type_:
        base = f"_Atomic({declare(type_['atomic'])})"
    else:
        base = type_.get("builtin") or type_.get("typedef") or type_.get("record") or type_["enum"]
    return f"{qualifiers}{base} {name}".rstrip()


def parameter_list(signature: Signature, *, names: bool = True) -> list[str]:
    declared = [
        declare(parameter["type"], parameter["name"] if names else "", names=names)
        for parameter in signature["parameters"]
    ]
    return [*declared, "..."] if signature.get("variadic") else declared or ["void"]


def prototype(signature: Signature, name: str = "", *, names: bool = True) -> str:
    parameters = ", ".join(parameter_list(signature, names=names))
    return declare(signature["returns"], f"{name}({parameters})", names=names)
