import os

from fidwitness.cli.main import run

run(under_torchrun="TORCHELASTIC_RUN_ID" in os.environ)
