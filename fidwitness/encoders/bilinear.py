"""One-dimensional convolution with fewer multiplications.

Each algorithm computes `outputs` values of a `taps`-long correlation as

    y = restore @ ((kernel @ w) * (spread @ x))

Only the product in the middle involves both channel axes, so its length is the cost.
"""

from dataclasses import dataclass

import numpy as np

# Small, balanced points keep the float32 rounding error near that of direct convolution.
_POINTS = (0.0, 1.0, -1.0, 0.5, -2.0, 2.0, -0.5)


@dataclass(frozen=True)
class Algorithm:
    spread: np.ndarray  # (products, inputs)
    kernel: np.ndarray  # (products, taps)
    restore: np.ndarray  # (outputs, products)
    padding: int  # zeros that the caller must put before the first input


def toom_cook(outputs: int, taps: int, padding: int) -> Algorithm:
    """Return Winograd's F(outputs, taps): evaluate at `outputs + taps - 1` points, one infinite."""
    size = outputs + taps - 1

    def powers(count: int) -> np.ndarray:
        finite = np.vander(_POINTS[: size - 1], count, increasing=True)
        return np.vstack([finite, np.eye(count)[-1]])

    return Algorithm(np.linalg.inv(powers(size)).T, powers(taps), powers(outputs).T, padding)


def fourier(length: int, taps: int) -> Algorithm:
    """Return a whole zero-padded line of `length` values through the real Fourier transform.

    Toom-Cook loses too many digits at seven taps. Here each complex product takes three real
    ones, so 17 outputs of 7 taps cost 29 multiplications in place of 119.
    """
    half = taps // 2
    period = length + half
    spread, kernel, restore = [], [], []
    for frequency in range(period // 2 + 1):
        angle = 2 * np.pi * frequency / period
        x = np.exp(-1j * angle * np.arange(length))
        w = np.exp(1j * angle * (np.arange(taps) - half))
        y = x.conj() / period
        if 2 * frequency % period == 0:
            spread.append(x.real)
            kernel.append(w.real)
            restore.append(y.real)
        else:
            spread += [x.real + x.imag, x.real, x.imag]
            kernel += [w.real, w.imag - w.real, w.real + w.imag]
            restore += [2 * (y.real - y.imag), -2 * y.imag, -2 * y.real]
    return Algorithm(np.array(spread), np.array(kernel), np.array(restore).T, 0)
