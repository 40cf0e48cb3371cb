from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import tinygrad_edu as tg
from tests.engine.kinds import each_kind


@each_kind
def test_no_grad_records_nothing(node):
    x = node(2.0)
    with tg.no_grad():
        results = [x * x, 1 - x, x.exp(), tg.maximum(x, 0), tg.stack([x])]
        assert node(1.0).requires_grad
    assert not any(y.requires_grad or y.inputs for y in results)
    assert (x * x).requires_grad


@pytest.mark.parametrize("decorator", [tg.no_grad, tg.no_grad()])
def test_as_a_decorator_even_of_a_recursive_function(decorator):
    @decorator
    def modes(depth):
        return [*modes(depth - 1), tg.is_grad_enabled()] if depth else []

    assert (modes(2), modes.__name__, tg.is_grad_enabled()) == ([False, False], "modes", True)


def test_as_a_decorator_of_a_generator():
    @tg.no_grad()
    def sample():
        yield tg.is_grad_enabled()
        yield tg.is_grad_enabled()

    assert [(inside, tg.is_grad_enabled()) for inside in sample()] == [(False, True)] * 2


def test_modes_nest():
    off = tg.no_grad()
    with off:
        with tg.enable_grad():
            with off:
                assert not tg.is_grad_enabled()
            assert tg.is_grad_enabled()
        assert not tg.is_grad_enabled()
    assert tg.is_grad_enabled()


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_restores_the_mode(error):
    with pytest.raises(error), tg.no_grad():
        raise error
    assert tg.is_grad_enabled()


@each_kind
def test_each_thread_has_its_own_mode(node):
    both_inside = Barrier(2, timeout=60)

    def work():
        both_inside.wait()
        recorded = (node(1.0) * 2).requires_grad
        both_inside.wait()
        return recorded

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(tg.no_grad()(work)), pool.submit(work)]
    assert [job.result() for job in jobs] == [False, True]
