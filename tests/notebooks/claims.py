"""What the prose says of the outputs. Each claim is (texts, code): the cells that hold those texts
are run again under other seeds, and the code must pass each time."""

SEEDS = (1, 2)

# Adds SHIFT to the seed of the library, and to those of the generated data.
SHIFTING = """
from tinygrad_edu import datasets as _datasets
_seed, _moons, _blobs = tg.manual_seed, _datasets.moons, _datasets.blobs
tg.manual_seed = lambda seed: _seed(seed + SHIFT)
_datasets.moons = lambda *given, seed=0, **named: _moons(*given, seed=seed + SHIFT, **named)
_datasets.blobs = lambda *given, seed=0, **named: _blobs(*given, seed=seed + SHIFT, **named)
"""

CLAIMS = {
    "01": ([], "assert tg.grad(root)(1.0) == 0.5 and abs(tg.grad(root)(4.0) - 0.25) < 1e-9"),
    "03": (
        ["line = nn.Linear(1, 1)"],  # each run draws new samples
        """
assert abs(line.weight.item() - 2) < 0.2 and abs(line.bias.item() + 1) < 0.2
assert abs(losses[-1] - 0.25) < 0.1
""",
    ),
    "04": (["for gap in"], "assert run.mistakes[-1] == 0 and run.updates < (R / gamma) ** 2 / 10"),
    "05": (
        ["def train(", "near = datasets", "def objective", "accuracy after step"],
        """
near_only, swung, undisturbed = (each.score(*both) for each in fitted.values())
assert swung < near_only and undisturbed == 1
assert abs(ours / theirs - 1) < 0.01
assert accuracies[0] < 0.2 and accuracies[3] > 0.8  # cross-entropy recovers
""",
    ),
    "06": (
        ["moons = datasets", "nn.init.constant_"],
        """
assert model.score(*moons) > 0.97 > 0.92 > same.score(*moons)
assert np.ptp(same.network[0].weight.data, axis=0).max() < 1e-9
""",
    ),
    "07": (
        ["def train_on_moons"],
        """
assert max(ends["momentum"], ends["Adam"]) < ends["SGD"] / 10
assert overfit.loss[-1] < underfit.loss[-1] / 3
assert overfit.validation_loss[-1] > 1.5 * min(overfit.validation_loss)
assert check_decay(0.003)
curved, _ = train_on_moons((32, 32), weight_decay=0.003)
assert curved.score(*validation) > tiny.score(*validation) + 0.02  # it is no straight line
_, dropped = train_on_moons((32, 32), activation=nn.Sequential(nn.Tanh(), nn.Dropout(0.2)))
assert dropped.validation_loss[-1] < overfit.validation_loss[-1]
""",
    ),
    "08": (
        ["def deep_network", "verdicts = {}", "nn.BatchNorm1d(32)"],
        """
learnt = {name for name, run in runs.items() if run.loss[-1] < 0.5}
assert learnt == {"ReLU, s = 0.25", "Sigmoid, batch norm", "ReLU, batch norm"}
assert all(abs(runs[name].loss[-1] - np.log(2)) < 0.005 for name in runs.keys() - learnt)
assert all(kinds == ([] if name in learnt else ["vanishing"]) for name, kinds in verdicts.items())
""",
    ),
    "09": (["class Recall"], "assert recall.score(*new) > 0.97"),
    "11": (
        [],
        """
assert results["one word"] < 0.3 < results["attention"] < 0.6
assert results["attention and positions"] > 0.97
x = model.norm(model.embed([encode(shown[0])[:10]]))
assert shown[0].split()[model.attention.weights(x).data[0, -1].argmax()] == "cat"
""",
    ),
}
