"""Stage 1: any source becomes a set of codes, with its labels and what was noted of its pixels."""

from fidwitness.load.checkpoints import Checkpoints
from fidwitness.load.config import gate_options
from fidwitness.load.labels import Labelling, own_phrases, questions
from fidwitness.load.loader import Loader
from fidwitness.load.opening import open_sources
from fidwitness.load.scoring import admit, loaders, open_table
