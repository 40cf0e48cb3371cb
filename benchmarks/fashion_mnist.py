"""Train a 784-256-128-100-10 MLP on Fashion-MNIST, whose README lists 0.8833 for that network.

    python -m benchmarks.fashion_mnist [--validate] [FOLDER]

The data is by Han Xiao, Kashif Rasul and Roland Vollgraf (Zalando, 2017). Debian's
dataset-fashion-mnist installs it in the default folder. Choose any settings with --validate, which
holds out a sixth of the training images and never opens the test set.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import datasets, models, optim

PUBLISHED_ACCURACY = 0.8833
EPOCHS, BATCH_SIZE, LR = 15, 128, 1e-3


def load(folder: Path, part: str) -> datasets.Dataset:
    """The images of "train" or "t10k", with pixels from 0 to 1."""

    def read(kind: str, header: int) -> np.ndarray:
        packed = (folder / f"{part}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    pixels = read("images-idx3", header=16).reshape(-1, 784)
    return datasets.Dataset(pixels / np.float32(255), read("labels-idx1", header=8))


def trained_on(data: datasets.Dataset) -> models.MLPClassifier:
    tg.manual_seed(0)
    model = models.MLPClassifier(784, 10, hidden=(256, 128, 100)).to(np.float32)
    optimizer = optim.Adam(model.parameters(), LR)
    schedule = optim.CosineAnnealingLR(optimizer, EPOCHS)
    tg.fit(model, optimizer, *data, epochs=EPOCHS, batch_size=BATCH_SIZE, scheduler=schedule)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--validate", action="store_true", help="score on held-out training images")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is missing. Run: apt install dataset-fashion-mnist")

    train = load(options.folder, "train")
    if options.validate:
        train, held_out = train.split(1 / 6)
        print(f"validation accuracy {trained_on(train).score(*held_out):.4f}")
        return
    accuracy = trained_on(train).score(*load(options.folder, "t10k"))
    print(f"test accuracy {accuracy:.4f} (published: {PUBLISHED_ACCURACY})")
    if accuracy < PUBLISHED_ACCURACY:
        raise SystemExit("That is below the published accuracy")


if __name__ == "__main__":
    main()
