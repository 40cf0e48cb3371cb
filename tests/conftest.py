import pytest
from hypothesis import HealthCheck, settings

import tinygrad_edu as tg

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=500)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded():
    tg.manual_seed(0)


@pytest.fixture(autouse=True, scope="session")
def kernel_cache(tmp_path_factory):
    """The tests compile every kernel themselves, and leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TINYGRAD_EDU_CACHE", str(tmp_path_factory.mktemp("kernels")))
        yield
