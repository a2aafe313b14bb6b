"""Stage 2: sets of codes become frozen results. Nothing here touches a file, a cache or torch."""

from fidwitness.analyse.batch import Checkpoint, rank_checkpoints
from fidwitness.analyse.beyond import faults_to_simulate
from fidwitness.analyse.gate import GATE_OPTIONS, Limits
from fidwitness.analyse.naming import add_names, images_to_classify
from fidwitness.analyse.reweight import ReweightRequest
from fidwitness.analyse.summary import summarised
from fidwitness.analyse.two_sample import TestRequest, require_enough
