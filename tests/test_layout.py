import ast

from tests.conftest import ROOT

# Each part imports only from those after it.
ORDER = [
    *("__main__", "cli", "commands", "api", "runner", "studies", "reporting", "statistics"),
    *(
        "execution",
        "simulation",
        "evaluation",
        "methods",
        "numerics",
        "loading",
        "data",
        "config",
        "files",
    ),
    *("cores", "resources", "fingerprint", "seeds", "threads", "wording", "arrays", "errors"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_each_part_imports_only_from_those_below_it():
    upward = []
    for path in (ROOT / "recoexp").rglob("*.py"):
        part = path.relative_to(ROOT / "recoexp").parts[0].removesuffix(".py")
        if part == "__init__":  # it offers what `api` and `errors` hold
            continue
        used = {name.split(".")[1] for name in imports(path) if name.startswith("recoexp.")}
        barred = {*ORDER[: ORDER.index(part)]}
        if part == "execution":  # it knows nothing of ratings
            barred |= {"simulation", "evaluation", "methods", "numerics", "loading", "data"}
        upward += [(path.name, name) for name in used & barred]
    assert upward == []
