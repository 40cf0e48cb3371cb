import pytest

from tests.compiler.agreement import interpreted


@pytest.fixture(scope="module", autouse=True)
def without_numba(request):
    """Only the tests of test_native.py pay for machine code, unless --native is given."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.name != "test_native.py" and not request.config.getoption("--native"):
            patch.setattr("tinygrad_edu.compiler.step.to_machine_code", interpreted)
        yield
