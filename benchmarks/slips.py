"""How often `watch` names a planted slip, how often it cries wolf, and what it costs.

Its thresholds were set on Iris, moons, digits and Auto MPG, with other networks and seeds than
these. After a change to one, measure with a fresh SEED.
"""

import time
from collections import Counter
from contextlib import nullcontext

import numpy as np
from sklearn import datasets as bundled

import tinygrad_edu as tg
from tests.checks.slips import RATES, SLIPS, Setup, train
from tinygrad_edu import datasets, nn
from tinygrad_edu.nn import functional as F
from tinygrad_edu.nn.scalar import MLP

SEED = 2000
HEALTHY, PLANTED = 400, 40  # runs with no slip, and runs with each slip
DATA = {
    "wine": bundled.load_wine(return_X_y=True),
    "breast cancer": bundled.load_breast_cancer(return_X_y=True),
    "diabetes": bundled.load_diabetes(return_X_y=True),
    "Friedman": bundled.make_friedman1(300, noise=1.0, random_state=SEED),
    "circles": tuple(datasets.circles(seed=SEED)),
    "spirals": tuple(datasets.spirals(seed=SEED)),
    "blobs": tuple(datasets.blobs(seed=SEED)),
}


def drawn(seed: int) -> Setup:
    random = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    extra = one_of("", "", "", "Dropout", "BatchNorm1d", "LayerNorm", "Values")
    if extra == "Values":
        data, hidden = DATA[one_of("circles", "spirals")], one_of((6,), (5, 3))
        activation, batch = one_of("ReLU", "Tanh"), one_of(2, 6)
    else:
        data, hidden = one_of(*DATA.values()), one_of((24,), (64, 32), (20, 20, 20), (48,) * 4)
        activation, batch = one_of("ReLU", "Tanh", "GELU", "LeakyReLU", "ELU"), one_of(16, 50, 128)
    optimizer, steps, own_loss = one_of(*RATES), one_of(80, 200), one_of(False, True)
    rate = one_of(0.3, 1, 2)
    return Setup(data, hidden, activation, optimizer, batch, steps, extra, own_loss, seed, rate)


def accuracy() -> None:
    print("\n| Slip | Kind | Named first | Alone | Otherwise |\n|---|---|---:|---:|---|")
    seeds, right, alone = iter(range(1000 * SEED, 2000 * SEED)), 0, 0
    for slip, kind in SLIPS.items():
        setups = (setup for setup in map(drawn, seeds) if setup.allows(slip))
        runs = [[x.kind for x in train(next(setups), slip)] for _ in range(PLANTED)]
        firsts = Counter(kinds[0] if kinds else "nothing" for kinds in runs)
        named, only = firsts.pop(kind, 0), runs.count([kind])
        right, alone = right + named, alone + only
        print(f"| {slip} | `{kind}` | {named} | {only} | {tally(firsts)} |", flush=True)
    total = PLANTED * len(SLIPS)
    print(f"\nNamed first: {right} of {total} ({right / total:.1%}); alone: {alone}")
    reports = (train(drawn(next(seeds))) for _ in range(HEALTHY))
    alarms = Counter(report[0].kind for report in reports if report)
    count = alarms.total()
    print(f"False alarms: {count} of {HEALTHY} ({count / HEALTHY:.2%}) {tally(alarms)}")


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{kind} {count}" for kind, count in counts.most_common())


def slowdown(sizes: tuple[int, ...], batch: int, steps: int, of_values: bool = False) -> str:
    """The whole block, with its verdict. Plain and watched runs take turns, and the best count."""
    random = np.random.default_rng(0)
    x = random.normal(size=(batch, sizes[0]))
    y = (x @ random.normal(size=(sizes[0], sizes[2]))).argmax(1)
    best = {False: np.inf, True: np.inf}
    for is_watched in [False, True] * 7:
        tg.manual_seed(0)
        model = nn.Sequential(nn.Linear(*sizes[:2]), nn.ReLU(), nn.Linear(*sizes[1:]))
        model = MLP(sizes[0], sizes[1:], "tanh") if of_values else model
        optimizer = tg.optim.SGD(model.parameters(), lr=0.05)
        start = time.process_time()
        with tg.watch(model, optimizer) if is_watched else nullcontext():
            for _ in range(steps):
                optimizer.zero_grad()
                if of_values:
                    loss = sum((model(row) - row[0]) ** 2 for row in x.tolist()) / batch
                else:
                    loss = F.cross_entropy(model(x), y)
                loss.backward()
                optimizer.step()
        best[is_watched] = min(best[is_watched], time.process_time() - start)
    name = f"{'-'.join(map(str, sizes))} {'Values' if of_values else 'Tensors'}, batch {batch}"
    extra = best[True] / best[False] - 1
    return f"| {name} | {steps:,} | {best[False] / steps * 1e6:,.0f} | {extra:+.0%} |"


def overhead() -> None:
    print("\n| Network | Steps | µs a step | Watched |\n|---|---:|---:|---:|")
    for steps in 100, 1000:
        print(slowdown((4, 16, 3), 32, steps))
        print(slowdown((64, 128, 10), 128, steps))
        print(slowdown((2, 8, 1), 8, steps, of_values=True), flush=True)


if __name__ == "__main__":
    overhead()
    accuracy()
