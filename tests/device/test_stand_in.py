"""The stand-in may offer nothing that the real MaixPy does not."""

import ast
import subprocess
import sys
import zipfile

import pytest
from camera_app import STAND_IN

WHEEL = "MaixPy==4.12.1 --no-deps --only-binary=:all: --platform=manylinux2014_x86_64 --python-version=3.11"
OVERLOADED = {"uart.UART.read"}  # its stub says only *args and **kwargs


@pytest.fixture(scope="module")
def stubs(request):
    folder = request.config.cache.mkdir("maixpy")
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "--retries=1", "--dest", folder, *WHEEL.split()]
        if subprocess.run(pip, capture_output=True).returncode:
            pytest.skip("pip cannot fetch the MaixPy wheel")
    return zipfile.Path(next(folder.glob("*.whl")), "maix/_maix/")


def functions(nodes, prefix):
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from functions(node.body, f"{prefix}.{node.name}")
        elif isinstance(node, ast.FunctionDef) and (node.name.endswith("__") or node.name[0] != "_"):
            defaults = [ast.unparse(default) for default in node.args.defaults]
            yield f"{prefix}.{node.name}", ([argument.arg for argument in node.args.args], defaults)


def test_signatures_and_enums_are_those_of_the_wheel(stubs, world):
    import maix

    compared = 0
    for module in maix.__all__:
        places = (
            stubs / f"{module}.pyi",
            stubs / module / "__init__.pyi",
            stubs / "peripheral" / f"{module}.pyi",
        )
        stub = ast.parse(next(place for place in places if place.exists()).read_text(encoding="utf-8")).body
        real = dict(functions(stub, module))
        source = ast.parse((STAND_IN / "maix" / f"{module}.py").read_text(encoding="utf-8")).body
        for name, (arguments, defaults) in functions(source, module):
            if name not in OVERLOADED:
                real_arguments, real_defaults = real[name]
                assert arguments == real_arguments, name
                assert all(
                    theirs in (ours, "...") for ours, theirs in zip(defaults, real_defaults, strict=True)
                ), name
                compared += 1
        for node in stub:
            members = getattr(
                getattr(getattr(maix, module), getattr(node, "name", ""), None), "__members__", ()
            )
            if members:
                assert set(members) <= {
                    field.target.id for field in node.body if isinstance(field, ast.AnnAssign)
                }
    assert compared > 35
