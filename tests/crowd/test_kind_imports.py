import subprocess
import sys


def test_no_kind_loads_the_slow_parts_of_scipy_before_it_needs_them():
    script = "import sys; from crowd.core.registry import *; [*map(find_kind, KINDS)]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "crowd.numbers.auto" in loaded
    assert not {"scipy.stats", "scipy.optimize", "numba"} & set(loaded)
