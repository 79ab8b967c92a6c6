"""The shape of the source: its layers, where hosts are named, and what is documented."""

import ast
import graphlib
import inspect
import re

import pytest
from support import ROOT

import hookport
from hookport import checks, config, guards, hosts, testing
from hookport.codecs import Codec

SOURCE = ROOT / "src/hookport"
LAYERS = [
    *("errors", "limits", "libraries", "watching", "process"),
    *("session", "shell", "protocol", "hosts", "codecs", "scripts", "policy"),
    *("config", "runtime", "install", "tools", "testing", "cli", "__main__"),
]
LOWEST_USER = {
    "msgspec": "codecs",
    "pydantic": "config",
    "claude_agent_sdk": "runtime",
    "rich": "cli",
}


def module_name(file):
    return ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(file): ast.parse(file.read_text()) for file in SOURCE.rglob("*.py")}
IN_A_HOST = [name for name in TREES if name.startswith("hookport.hosts.")]
OUTSIDE_HOSTS = [name for name in TREES if name not in IN_A_HOST]


def imports(module):
    """Every module that this one imports, in a function or for type checking too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                if alias.name != "__version__":
                    yield inner if inner in TREES else node.module


def layer_of(module):
    package, _, rest = module.partition(".")
    return rest.partition(".")[0] if package == "hookport" else LOWEST_USER.get(package, "errors")


def test_a_layer_imports_only_those_before_it():
    wrong = [
        f"{module} imports {imported}"
        for module in OUTSIDE_HOSTS
        if (layer := layer_of(module)) not in ("", "guards", "checks")
        for imported in imports(module)
        if layer_of(imported) not in LAYERS[: LAYERS.index(layer) + 1]
    ]
    wrong += [module for module in IN_A_HOST if "cli" in map(layer_of, imports(module))]
    assert wrong == []


def test_there_is_no_cycle_of_imports():
    # A package that only exports names is left out: importing from it imports nothing more.
    exporting = ("hookport", "hookport.testing")
    graph = {module: set(imports(module)) for module in TREES if module not in exporting}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph)


@pytest.mark.parametrize("stock", ["guards", "checks"])
def test_the_stock_policies_use_only_the_public_names(stock):
    modules = [module for module in TREES if layer_of(module) == stock]
    used = {layer_of(name) for module in modules for name in imports(module) if name in TREES}
    assert used - {stock} == {""}


def test_no_host_is_named_outside_its_folder():
    names = "|".join(hosts.names())
    named = []
    for module in set(OUTSIDE_HOSTS) - {"hookport.hosts", "hookport.testing"}:
        named += [f"{module} imports {name}" for name in imports(module) if name in IN_A_HOST]
        for node in ast.walk(TREES[module]):
            text = node.value if isinstance(node, ast.Constant) else None
            if isinstance(text, str) and re.fullmatch(rf"{names}|hookport\.hosts\..*", text):
                named.append(f"{module}:{node.lineno} has {text!r}")
    assert named == []


@pytest.mark.parametrize("name", hosts.names())
def test_a_hosts_record_leads_to_all_of_its_parts(name):
    host = hosts.get(name)
    assert host.name == name
    assert {type(host.codec(via)) for via in host.ways_in} == {Codec}
    assert host.layout.user_folder().is_absolute()
    assert host.installer.host is host
    assert host.wiring
    assert host.not_covered


def public_definitions(body, prefix):
    for node in body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
            yield f"{prefix}.{node.name}", node
            if isinstance(node, ast.ClassDef) and not node.bases:  # An override needs none.
                yield from public_definitions(node.body, f"{prefix}.{node.name}")


def test_everything_public_has_a_docstring():
    bare = [
        name
        for module, tree in TREES.items()
        for name, node in [(module, tree), *public_definitions(tree.body, module)]
        if not ast.get_docstring(node) and "overload" not in ast.dump(node)[-400:]
    ]
    assert bare == []


@pytest.mark.parametrize(
    "module", [hookport, checks, config, guards, testing], ids=lambda m: m.__name__
)
def test_an_exported_function_explains_each_argument(module):
    functions = [getattr(module, name) for name in module.__all__]
    functions += [hookport.Policy.on, hookport.Policy.wrap, hookport.Policy.include]
    unexplained = [
        f"{function.__name__}({argument})"
        for function in filter(inspect.isfunction, functions)
        for argument in inspect.signature(function).parameters
        if argument != "self" and f"{argument}:" not in (function.__doc__ or "")
    ]
    assert unexplained == []
