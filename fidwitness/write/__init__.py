"""Stage 4: results and their pictures become pages, sheets and tables.

Each writer returns its result with the links to the new files filled in.
"""

from fidwitness.write.batch import BatchReport
from fidwitness.write.comparison import COMPARISON_FILES, comparison_report
from fidwitness.write.gate import GATE_FILES, gate_report
from fidwitness.write.output import claim_file, claim_report, withdraw_verdict
from fidwitness.write.reference import reference_file
from fidwitness.write.reweight import claim_weights, weights_report
from fidwitness.write.scores import FORMATS as TABLE_FORMATS
from fidwitness.write.scores import scores_report
from fidwitness.write.two_sample import TEST_FILES, test_report
