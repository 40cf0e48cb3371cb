"""Small data sets for the classroom. Nothing is downloaded.

>>> train, test = standardize(*iris().split())
>>> train.x.shape, test.x.shape
((112, 4), (38, 4))
"""

from .dataset import Dataset
from .generated import blobs, circles, gate, moons, spirals, wave, xor
from .measured import auto_mpg, digits, iris
from .scaling import Standardizer, standardize

__all__ = [
    "Dataset",
    "Standardizer",
    "auto_mpg",
    "blobs",
    "circles",
    "digits",
    "gate",
    "iris",
    "moons",
    "spirals",
    "standardize",
    "wave",
    "xor",
]
