"""How a convolution's weights lose their digits in a 16-bit type."""

import torch
from torch import Tensor


def weights_in(number_type: torch.dtype, weight: Tensor) -> Tensor:
    """Round a filter bank (outputs, inputs, rows, columns), in bfloat16 keeping each filter's sum.

    Many filters take small differences of a smooth map. Plain rounding would unbalance them, and
    let the map's level through.
    """
    if number_type != torch.bfloat16:
        return weight.to(number_type)
    filters = weight.flatten(1 if weight.shape[2:] == (1, 1) else 2)
    rounded = filters.to(number_type).float()
    lost = (filters - rounded).sum(-1, keepdim=True)
    smallest = filters.abs().argmin(-1, keepdim=True)  # which has the finest steps
    return rounded.scatter_add_(-1, smallest, lost).view(weight.shape).to(number_type)
