"""The witnesses and tests that can be asked for by name. A new one is an import here."""

# ruff: noqa: F401, I001
from fidwitness.maths.slices.base import WitnessMethod
from fidwitness.maths.two_sample.base import TestMethod

from fidwitness.maths.slices.bures_raw import BURES, BURES_RAW
from fidwitness.maths.slices.tv import TV
from fidwitness.maths.slices.frechet import FRECHET
from fidwitness.maths.slices.w2 import W2
from fidwitness.maths.slices.mean import MEAN
from fidwitness.maths.slices.logistic import LOGISTIC

from fidwitness.maths.two_sample.mmd import MMD
from fidwitness.maths.two_sample.mmd_o import MMD_O
from fidwitness.maths.two_sample.mmd_fuse import MMD_FUSE
from fidwitness.learned.mmd_d import MMD_D
from fidwitness.learned.c2st import C2ST

_LISTED = [TestMethod("bures", None), *globals().values()]
WITNESSES = {item.name: item for item in _LISTED if isinstance(item, WitnessMethod)}
TESTS = {item.name: item for item in _LISTED if isinstance(item, TestMethod)}
KERNELS = ("linear", "gaussian")
