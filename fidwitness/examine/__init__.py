"""Stage 3: back to the pixels and the network, for the few images that a result shows."""

from fidwitness.examine.adm import for_adm
from fidwitness.examine.pictures import stored_thumbnails
