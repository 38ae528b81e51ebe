"""Functions and random numbers on lanes, to single precision, and the arrays that hold lanes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shortlist.runtime.arrays import Floats
from shortlist.runtime.compiled import leaf, routine
from shortlist.runtime.lanes import ALL, WIDTH, Lanes, Words, bits_of, from_bits, lanes, number_of, sqrt, where

Masks = NDArray[np.uint32]

YES = 0xFFFFFFFF
_CACHE_LINE = 64
# Adding this leaves a float's nearest whole number in its lowest bits.
_ROUNDER = 1.5 * 2**23
_ONE, _ROOT_OF_HALF, _FRACTION = 0x3F800000, 0x3F3504F3, 0x007FFFFF


def lane_array(*shape: int, dtype: Any = np.float32) -> NDArray[Any]:
    """Zeros with a last axis of lanes. It starts on a cache line, or every load would span two."""
    size = math.prod(shape) * WIDTH
    memory = np.zeros(size + _CACHE_LINE // 4, dtype)
    first = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[first : first + size].reshape(*shape, WIDTH)


def lane_copy(array: NDArray[Any]) -> NDArray[Any]:
    copy = lane_array(*array.shape[:-1], dtype=array.dtype)
    copy[:] = array
    return copy


def random_state(rng: np.random.Generator) -> Masks:
    """A stream of random numbers for each lane."""
    state = lane_array(4, dtype=np.uint32)
    state[:] = rng.integers(1, 2**32, state.shape)
    return state


@leaf
def maximum(first: Lanes, second: Lanes) -> Lanes:
    return where(first > second, first, second)


@leaf
def minimum(first: Lanes, second: Lanes) -> Lanes:
    return where(first < second, first, second)


@leaf
def exp(x: Lanes) -> Lanes:
    """Held between exp(-40) and exp(40), so that a product of two stays a normal number."""
    x = where(x < -40.0, -40.0, where(x > 40.0, 40.0, x))
    rounded = x * (1 / math.log(2)) + _ROUNDER
    rest = x - (rounded - _ROUNDER) * math.log(2)
    series = 1.0 + rest * (1.0 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120)))))
    return series * from_bits((bits_of(rounded) << 23) + _ONE)


@leaf
def log(x: Lanes) -> Lanes:
    """Of a positive number."""
    bits = bits_of(x) + (_ONE - _ROOT_OF_HALF)
    fraction = from_bits((bits & _FRACTION) + _ROOT_OF_HALF)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    square = ratio * ratio
    series = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    # Adding zero times x passes on a NaN, whose bits would otherwise be read as a number.
    return series + (number_of(bits >> 23) - 127.0) * math.log(2) + 0.0 * x


@leaf
def uniform(state: Masks) -> Lanes:
    """Strictly between 0 and 1, by Blackman and Vigna's xoshiro128+."""
    first, second, third, fourth = state[0, ALL], state[1, ALL], state[2, ALL], state[3, ALL]
    result: Words = first + fourth
    third, fourth = third ^ first, fourth ^ second
    state[0, ALL], state[1, ALL] = first ^ fourth, second ^ third
    state[2, ALL], state[3, ALL] = third ^ (second << 9), (fourth << 11) | (fourth >> 21)
    return from_bits((result >> 9) | _ONE) - (1 - 2.0**-24)


# Giles's (2010) polynomials for the inverse error function, in the centre and in the tails.
_CENTRE = (2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087, -0.00125372503,
           -0.00417768164, 0.246640727, 1.50140941)  # fmt: skip
_TAILS = (-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773, -0.0076224613,
          0.00943887047, 1.00167406, 2.83297682)  # fmt: skip


@routine
def fill_normal(out: Floats, state: Masks) -> None:
    for row in range(len(out)):
        x = 2.0 * uniform(state) - 1.0
        depth = -log((1.0 - x) * (1.0 + x))
        central = depth < 5.0
        offset, series = where(central, depth - 2.5, sqrt(abs(depth)) - 3.0), lanes(0.0)
        for term in range(len(_CENTRE)):
            series = series * offset + where(central, _CENTRE[term], _TAILS[term])
        out[row, ALL] = math.sqrt(2) * series * x


@routine
def multiply(matrix: Floats, x: Floats, out: Floats) -> None:
    """`out = matrix @ x`. Four rows at a time share each load, and the last row may be computed more than once."""
    last = len(matrix) - 1
    for first in range(0, len(matrix), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        a = b = c = d = lanes(0.0)
        for column in range(np.uint64(matrix.shape[1])):
            value = x[column, ALL]
            a, b = a + matrix[first, column] * value, b + matrix[second, column] * value
            c, d = c + matrix[third, column] * value, d + matrix[fourth, column] * value
        out[first, ALL], out[second, ALL], out[third, ALL], out[fourth, ALL] = a, b, c, d


@leaf
def dot(first: Floats, second: Floats) -> Lanes:
    result = lanes(0.0)
    for row in range(len(first)):
        result += first[row, ALL] * second[row, ALL]
    return result
