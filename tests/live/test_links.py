"""A link holds the whole set-up, and a stranger's link can do no harm."""

import pytest

from tests.live.talk import ask, reply, train
from tinygrad_edu.live import start


@pytest.mark.parametrize(
    ("knobs", "turns"),
    [
        ({}, []),
        ({"lesson": "xor"}, [{"terms": ["x1 x2"]}, {"noise": 0.1}, {"batch": 16}]),
        ({"lesson": "svm"}, [{"data": "spirals"}, {"noise": 0.1}, {"added": [[0.5, -1, 1]]}]),
        ({"data": "iris"}, [{"inputs": [0, 1, 3]}, {"axes": [2, 0]}, {"removed": [4, 140]}]),
        ({"data": "wave"}, [{"hidden": []}, {"rate": 1e-5}, {"activation": "leaky ReLU"}]),
    ],
)
def test_a_link_gives_the_same_run(knobs, turns):
    session = start(**knobs)
    for turn in turns:
        ask(session, "set", **turn)
    other = start(link="https://example.org/play/#" + ask(session)["scene"]["link"])
    frames = train(other, 1), train(session, 1)
    for part in "scene", "losses", "edges":
        assert frames[0][part] == frames[1][part]


def test_the_pages_bare_address_is_the_usual_set_up():
    assert start(link="http://127.0.0.1:8000/").run.setup == start().run.setup


def test_a_link_holds_nothing_of_a_users_table():
    session = start([[1.5, 2], [3, 4]], ["secret", "other"], rate=0.3)
    assert ask(session, "add", place=[7.25, 1], label=0)["scene"]["link"] == "rate=0.3"


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("hidden=[1000000]", "from 1 to 12"),
        ("hidden=[2,2,2,2,2,2]", "from 0 to 5 items"),
        ("hidden=[[2]]", "whole number"),
        ("hidden=[2,", "damaged"),
        pytest.param("hidden=" + "[" * 15_000, "damaged", id="nested"),
        pytest.param("seed=" + "1" * 30_000, "longer than 20,000", id="long"),
        ("points=1e9", "from 20 to 1,000"),
        ("rate=NaN", "from 0 to 1,000"),
        ("rate=true", "must be a number"),
        ("activation=__import__('os')", "must be one of"),
        ("__class__=1", "no knob"),
        ("self=1", "no knob"),
        ("added=[[1,2,7]]", "does not fit"),
        ("added=[[1]]", "does not fit"),
        ("axes=[0,5]", "two of the 2 inputs"),
        ("data=iris&inputs=[50]", "only 5 columns"),
        ("data=yours", "Load a CSV"),
    ],
)
def test_a_bad_link_is_refused_and_changes_nothing(link, cause):
    session = start()
    ask(session, "step")
    before = ask(session)
    frame = reply(session, "link", link=link)
    assert cause in frame.pop("error")
    assert frame == before
