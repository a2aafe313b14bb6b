"""Stage 2: sets of codes become frozen results. Nothing here touches a file, a cache or torch."""

from fidwitness.analyse.atlas import BRIEF, room_for
from fidwitness.analyse.baseline.case import Case
from fidwitness.analyse.baseline.difference import Difference, with_changes
from fidwitness.analyse.baseline.sentences import changes_summarised
from fidwitness.analyse.beyond import faults_to_simulate
from fidwitness.analyse.gate import GATE_OPTIONS, Limits, judge
from fidwitness.analyse.naming import add_names, images_to_classify
from fidwitness.analyse.results_table import ResultsTable
from fidwitness.analyse.reweight import ReweightRequest
from fidwitness.analyse.rules.base import AgainstBaseline, Candidate
from fidwitness.analyse.run.checkpoint import Checkpoint
from fidwitness.analyse.run.ranking import rank_checkpoints
from fidwitness.analyse.scores import ADM_REALS, Scoring, metrics_named
from fidwitness.analyse.summary import summarised
from fidwitness.analyse.two_sample import TestRequest, require_enough
