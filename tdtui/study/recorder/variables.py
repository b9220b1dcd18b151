"""Find containers and hyperparameters among the variables of a script's frames."""

import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

MAX_DEPTH = 2  # as in "trainer.agent.q"
MAX_COLLECTION_SIZE = 8  # of a list or dict of agents or tables
LIBRARY_DIRECTORIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parent),
    "<",
)
HYPERPARAMETERS = {
    spelling: name
    for name, spellings in {
        "alpha": ("alpha", "lr", "learning_rate", "step_size", "learning_rate_a"),
        "gamma": ("gamma", "discount", "discount_factor", "discount_rate", "discount_factor_g"),
        "epsilon": ("epsilon", "eps", "exploration_rate", "e_greed"),
        "lambda": ("lam", "lambda_", "lambd", "lmbda", "lamda", "trace_decay"),
    }.items()
    for stem in spellings
    for spelling in (stem, stem.upper(), f"_{stem}")
}


class Variable(NamedTuple):
    name: str
    namespace: Mapping[Any, Any]
    key: Any
    value: Any


@cache
def is_script_file(filename: str) -> bool:
    return not filename.startswith(LIBRARY_DIRECTORIES) and "site-packages" not in filename


@cache
def _classify_type(kind: type) -> str:
    if issubclass(kind, np.ndarray | list | dict):
        return "container"
    if issubclass(kind, float | int | np.floating):
        return "number"
    filename = getattr(sys.modules.get(kind.__module__), "__file__", None)
    is_user_class = kind.__module__ == "__main__" or (filename and is_script_file(filename))
    is_user_class = is_user_class and not issubclass(kind, type)
    return "object" if is_user_class or kind.__name__ in ("Namespace", "SimpleNamespace") else ""


def get_attributes(value: Any) -> Mapping[str, Any]:
    """Return the instance attributes, without running a property or `__getattr__`."""
    try:
        return object.__getattribute__(value, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        names = getattr(type(value), "__slots__", ())
        return {name: getattr(value, name, None) for name in names}


def list_namespaces(frame: FrameType | None) -> list[tuple[CodeType, Mapping[Any, Any]]]:
    """Return the locals of the script's frames from `frame` outward, and then their globals."""
    functions, modules = [], {}
    while frame:
        if is_script_file((code := frame.f_code).co_filename):
            modules[id(frame.f_globals)] = code, frame.f_globals
            if (namespace := frame.f_locals) is not frame.f_globals:
                functions.append((code, namespace))
        frame = frame.f_back
    return [*functions, *modules.values()]


class VariableScan:
    """The variables of `frame` and its callers. The innermost name of a value takes precedence."""

    def __init__(self, frame: FrameType | None) -> None:
        self.containers: dict[int, Variable] = {}
        self.hyperparameters: dict[str, Variable] = {}
        self._objects: list[Variable] = []
        self._seen: set[int] = set()
        self._namespaces = list_namespaces(frame)
        self._sizes = [(code, len(namespace)) for code, namespace in self._namespaces]
        for _, namespace in self._namespaces:
            self._scan_namespace(namespace, "{}", 0)

    def match_frames(
        self, frame: FrameType, table_ids: Iterable[int]
    ) -> dict[int, Mapping[Any, Any]] | None:
        """Return the current namespaces by the ids of the scanned ones.

        Return None if a variable is new, or if an object or one of `table_ids` was rebound.
        """
        namespaces = list_namespaces(frame)
        if self._sizes != [(code, len(namespace)) for code, namespace in namespaces]:
            return None
        current = {
            id(old[1]): new[1] for old, new in zip(self._namespaces, namespaces, strict=True)
        }
        for variable in (*self._objects, *map(self.containers.get, table_ids)):
            if variable is None:
                return None
            namespace = current.get(id(variable.namespace), variable.namespace)
            if namespace.get(variable.key) is not variable.value:
                return None
        return current

    def _scan_namespace(self, namespace: Mapping[Any, Any], template: str, depth: int) -> None:
        for key, value in list(namespace.items()):
            if not (kind := _classify_type(type(value))):  # type: ignore[arg-type]
                continue
            if kind == "number":
                if (name := HYPERPARAMETERS.get(key)) and name not in self.hyperparameters:
                    self.hyperparameters[name] = Variable(name, namespace, key, value)
            elif id(value) not in self._seen and not str(key).startswith("__"):
                self._seen.add(id(value))
                name = template.replace("{}", repr(key) if template[-1] == "]" else str(key))
                if kind == "container":
                    self.containers[id(value)] = Variable(name, namespace, key, value)
                else:
                    self._objects.append(Variable(name, namespace, key, value))
                if depth < MAX_DEPTH:
                    self._scan_members(value, name, kind, depth + 1)

    def _scan_members(self, value: Any, name: str, kind: str, depth: int) -> None:
        if kind == "object":
            self._scan_namespace(get_attributes(value), name + ".{}", depth)
        elif isinstance(value, dict) and len(value) <= MAX_COLLECTION_SIZE:
            if all(isinstance(key, str) for key in value):
                self._scan_namespace(value, name + "[{}]", depth)
        elif isinstance(value, list) and len(value) <= MAX_COLLECTION_SIZE:
            members = {i: item for i, item in enumerate(value) if not isinstance(item, list)}
            self._scan_namespace(members, name + "[{}]", depth)
