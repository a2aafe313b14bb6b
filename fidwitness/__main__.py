import os

from fidwitness.cli.main import main

main(under_torchrun="TORCHELASTIC_RUN_ID" in os.environ)
