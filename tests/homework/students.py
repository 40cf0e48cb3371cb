"""Simulated students. They work from the worksheet's numbers with `math`, and no engine."""

import math


def decimals(n):
    return lambda x: round(x, n)


def digits(n):
    return lambda x: float(f"{x:.{n}g}")


def exact(x):
    return x


def cut(n):
    return lambda x: math.trunc(round(x * 10**n, 6)) / 10**n


# How each rounds: what is not written down, what is carried on, and what is written.
HABITS = {
    "calculator": (exact, exact, exact),
    **{f"{n} decimals everywhere": (decimals(n),) * 3 for n in (2, 3, 4)},
    **{f"{n} digits everywhere": (digits(n),) * 3 for n in (3, 4)},
    **{f"writes {n} decimals, keeps all": (exact, exact, decimals(n)) for n in (2, 3)},
    "writes 3 decimals, keeps 4": (decimals(4), decimals(4), decimals(3)),
    "rounds only the answers": (exact, decimals(3), decimals(3)),
    **{f"cuts off at {n} decimals": (cut(n),) * 3 for n in (3, 4)},
}

ACTIVATIONS = {
    "tanh": (math.tanh, lambda h, r: r(1 - r(h * h))),
    "sigmoid": (lambda z: 1 / (1 + math.exp(-z)), lambda h, r: r(h * (1 - h))),
    "relu": (lambda z: max(z, 0.0), lambda h, r: float(h > 0)),
}


def solve(given, habit="4 decimals everywhere", activation="tanh", slips=None):
    """A paper on a 2-2-1 network. A slip is a function of the right number and of those so far."""
    (r, keep, write), (f, slope) = HABITS[habit], ACTIVATIONS[activation]
    v, paper = {name: r(x) for name, x in given.items()}, {}

    def put(name, x):
        v[name] = keep(slips[name](x, v) if name in (slips or {}) else x)
        paper[name] = write(v[name])

    for i in "12":
        put(f"z{i}", r(v[f"w{i}1"] * v["x1"]) + r(v[f"w{i}2"] * v["x2"]) + v[f"b{i}"])
        put(f"h{i}", f(v[f"z{i}"]))
    put("y", r(v["w31"] * v["h1"]) + r(v["w32"] * v["h2"]) + v["b3"])
    put("J", r(v["y"] - v["t"]) ** 2)
    put("dJ/dy", 2 * r(v["y"] - v["t"]))
    put("dJ/db3", v["dJ/dy"])
    for i in "12":
        put(f"dJ/dw3{i}", v["dJ/dy"] * v[f"h{i}"])
        put(f"dJ/dh{i}", v["dJ/dy"] * v[f"w3{i}"])
        put(f"dJ/dz{i}", v[f"dJ/dh{i}"] * slope(v[f"h{i}"], r))
        put(f"dJ/db{i}", v[f"dJ/dz{i}"])
        for j in "12":
            put(f"dJ/dw{i}{j}", v[f"dJ/dz{i}"] * v[f"x{j}"])
    return paper


# Where it is made, what it gives, and what it should be called.
SLIPS = [
    ("z1", lambda x, v: x - v["b1"], "term left out"),
    ("z2", lambda x, v: x - 2 * v["w21"] * v["x1"], "sign"),
    ("h1", lambda x, v: v["z1"], "function left out"),
    ("y", lambda x, v: x - v["b3"], "term left out"),
    ("J", lambda x, v: v["y"] - v["t"], "function left out"),
    ("dJ/dy", lambda x, v: -x, "sign"),
    ("dJ/dy", lambda x, v: x / 2, "wrong local derivative"),
    ("dJ/dw31", lambda x, v: v["h1"], "no upstream gradient"),
    ("dJ/dh2", lambda x, v: v["dJ/dy"] * v["h2"], "wrong local derivative"),
    ("dJ/dz1", lambda x, v: v["dJ/dh1"], "no local derivative"),
    ("dJ/dz2", lambda x, v: v["dJ/dh2"] * (1 - v["z2"] ** 2), "wrong local derivative"),
    ("dJ/dz1", lambda x, v: v["dJ/dh1"] * (1 - v["h1"]), "wrong local derivative"),
    ("dJ/dw12", lambda x, v: v["x2"], "no upstream gradient"),
    ("dJ/db2", lambda x, v: -x, "sign"),
    ("h2", lambda x, v: x + 0.1373, "other"),
]
