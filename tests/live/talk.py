"""Talking to a session as the front end does."""

import base64
import contextlib
import io
import json

import numpy as np


def reply(session, do, view=None, **values):
    return json.loads(session.answer(json.dumps({"do": do, "with": values, "view": view or {}})))


def ask(session, do="look", view=None, **values):
    frame = reply(session, do, view, **values)
    assert "error" not in frame, frame["error"]
    return frame


def train(session, epochs):
    frame = ask(session)
    end = frame["epochs"] + epochs
    while frame["epochs"] < end and not frame["failure"]:
        frame = ask(session, "train")
    return frame if frame["failure"] else ask(session)


def levels(maps):
    return np.frombuffer(base64.b64decode(maps["data"]), "<u2").reshape(maps["shape"]) / 65535


def printed_losses(program, **names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(program, names)
    return [float(line.split()[-1]) for line in printed.getvalue().splitlines()]


def assert_reproduced(session, **names):
    frame = ask(session, "program")
    shown = [part["loss"] for part in frame["losses"]]
    np.testing.assert_allclose(printed_losses(frame["program"], **names), shown, rtol=1e-9)
    return frame["program"]
