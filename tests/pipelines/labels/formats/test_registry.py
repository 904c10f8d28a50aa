"""A platform is one module or package, and one entry in the registry."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import pipelines
from pipelines.labels.formats import registry

FORMATS = Path(registry.__file__).parent
NAMES = list(registry.PLATFORMS)


def test_every_declared_platform_is_registered() -> None:
    sources = [path for path in FORMATS.rglob("*.py") if "\nPLATFORM = " in path.read_text("utf-8")]
    declared = [path.relative_to(FORMATS).with_suffix("").parts[0] for path in sources]
    assert sorted(declared) == sorted(NAMES)
    assert [registry.platform_named(name).name for name in NAMES] == NAMES


@pytest.mark.slow
def test_only_the_registry_imports_a_platform() -> None:
    names = "|".join(NAMES)
    imports = re.compile(rf"labels\.formats(\.| import .*)\b({names})\b")
    sources = [path for path in Path(pipelines.__file__).parent.rglob("*.py") if path.parent.name not in NAMES]
    assert [path for path in sources if imports.search(path.read_text("utf-8"))] == []


@pytest.mark.slow
def test_a_plain_file_imports_no_other_reader(tmp_path) -> None:
    (path := tmp_path / "a.csv").write_text("task,worker,label\n1,a,x\n1,b,y\n")
    program = f"""
import sys
from pipelines.labels.load.files import ReadOptions, Request, code_files
with code_files([{str(path)!r}], ReadOptions(), Request()):
    print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "formats.plain.long" in loaded
    assert not re.findall(rf"formats\.(?:{'|'.join(NAMES)})|tables\.workbook|\b(?:zarr|dask|distributed)\b", loaded)
