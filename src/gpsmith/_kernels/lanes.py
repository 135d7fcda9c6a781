"""A numba type for WIDTH doubles that move through vector registers together.

numba's own vectoriser gives up on `exp`, `log` and loops that branch on data. With `Lanes` the
evaluator is written like scalar code and is still vectorised. LLVM splits each operation into
whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# Four registers per value hide the latency of the polynomials without spilling.
WIDTH = 32 if binding.get_host_cpu_features().get("avx512f") else 16

_REAL = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_I32 = ir.IntType(32)
_FUSE = ("contract",)  # the only liberty taken with IEEE rules, so NaN still propagates
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, held in the low bits


class _LanesType(types.Type):
    pass


lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any):
        super().__init__(manager, numba_type, _REAL)


def _constant(value: float, kind: Any = _REAL) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _splat(b: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    first = b.insert_element(empty, scalar, _I32(0))
    return b.shuffle_vector(first, empty, _constant(0, ir.VectorType(_I32, WIDTH)))


def _operands(context: Any, b: Any, signature: Any, values: Sequence[Any]) -> list[Any]:
    return [
        value if kind == lanes else _splat(b, context.cast(b, value, kind, types.float64))
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _call(b: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return b.call(cgutils.get_or_insert_function(b.module, kind, name), values)


def _arithmetic(function: Any, instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: lanes if lanes in (left, right) else None

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Float)
    @lower_builtin(function, types.Float, _LanesType)
    def emit(context: Any, b: Any, signature: Any, values: Any) -> Any:
        return getattr(b, instruction)(*_operands(context, b, signature, values), flags=_FUSE)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _arithmetic(getattr(operator, _name), _instruction)
    _arithmetic(getattr(operator, "i" + _name), _instruction)


def _elementwise(emit: Callable[..., Any]) -> Any:
    """Make a numba function of one or two Lanes (or floats) from one that emits LLVM."""

    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        return emit(b, *_operands(context, b, signature, values))

    if emit.__code__.co_argcount == 2:
        return intrinsic(lambda context, x: (lanes(x), generate))
    return intrinsic(lambda context, x, y: (lanes(x, y), generate))


def _polynomial(b: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """The even and the odd powers are two chains, which the processor runs side by side."""
    square = b.fmul(x, x)
    even, odd = (_horner(b, square, coefficients[start::2]) for start in (2, 1))
    rest = b.fadd(b.fmul(even, x, flags=_FUSE), odd, flags=_FUSE)
    return b.fadd(b.fmul(rest, x, flags=_FUSE), _constant(coefficients[0]), flags=_FUSE)


def _horner(b: Any, x: Any, coefficients: Sequence[float]) -> Any:
    result = _constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = b.fadd(b.fmul(result, x, flags=_FUSE), _constant(coefficient), flags=_FUSE)
    return result


@_elementwise
def full(b: Any, x: Any) -> Any:
    return x


@_elementwise
def maximum(b: Any, x: Any, floor: Any) -> Any:
    return b.select(b.fcmp_ordered("<", x, floor), floor, x)


@_elementwise
def differ(b: Any, x: Any, y: Any) -> Any:
    """1 where x and y differ, else 0."""
    return b.select(b.fcmp_unordered("!=", x, y), _constant(1.0), _constant(0.0))


@_elementwise
def absolute(b: Any, x: Any) -> Any:
    return _call(b, f"llvm.fabs.v{WIDTH}f64", _REAL, x)


@_elementwise
def sqrt(b: Any, x: Any) -> Any:
    return _call(b, f"llvm.sqrt.v{WIDTH}f64", _REAL, x)


@_elementwise
def exp(b: Any, x: Any) -> Any:
    """e^x for x in [−708, 709], as 2^k e^r with |r| ≤ ½ ln 2."""
    scaled = b.fmul(x, _constant(1 / math.log(2)), flags=_FUSE)
    shifted = b.fadd(scaled, _constant(_ROUNDER + 1023), flags=_FUSE)
    k = b.fsub(shifted, _constant(_ROUNDER + 1023))
    r = x
    for part in (0.693359375, -2.1219444005469058277e-4):  # ln 2, split so that k·part is exact
        r = b.fsub(r, b.fmul(k, _constant(part), flags=_FUSE), flags=_FUSE)
    power = b.bitcast(b.shl(b.bitcast(shifted, _BITS), _constant(52, _BITS)), _REAL)
    return b.fmul(_polynomial(b, r, [1 / math.factorial(i) for i in range(13)]), power)


@_elementwise
def log(b: Any, x: Any) -> Any:
    """ln x for normal x > 0, as k ln 2 + 2 artanh((m − 1)/(m + 1)) with m in [√½, √2)."""
    root_half, one, two_to_52 = 0x3FE6A09E667F3BCD, 0x3FF << 52, 0x433 << 52
    bits = b.add(b.bitcast(x, _BITS), _constant(one - root_half, _BITS))
    biased = b.or_(b.lshr(bits, _constant(52, _BITS)), _constant(two_to_52, _BITS))
    k = b.fsub(b.bitcast(biased, _REAL), _constant(2.0**52 + 1023))
    fraction = b.and_(bits, _constant(2**52 - 1, _BITS))
    m = b.bitcast(b.add(fraction, _constant(root_half, _BITS)), _REAL)
    z = b.fdiv(b.fsub(m, _constant(1.0)), b.fadd(m, _constant(1.0)))
    series = _polynomial(b, b.fmul(z, z), [2 / (2 * i + 1) for i in range(10)])
    return b.fadd(b.fmul(z, series, flags=_FUSE), b.fmul(k, _constant(math.log(2))), flags=_FUSE)


@_elementwise
def sin_turns(b: Any, t: Any) -> Any:
    """sin(2πt), folded into the quarter turn on either side of 0."""
    suffix = f".v{WIDTH}f64"
    r = b.fsub(t, _call(b, "llvm.rint" + suffix, _REAL, t))
    mirrored = b.fsub(_call(b, "llvm.copysign" + suffix, _REAL, _constant(0.5), r), r)
    far = b.fcmp_ordered(">", _call(b, "llvm.fabs" + suffix, _REAL, r), _constant(0.25))
    x = b.fmul(b.select(far, mirrored, r), _constant(2 * math.pi))
    series = [(-1) ** i / math.factorial(2 * i + 1) for i in range(11)]
    return b.fmul(x, _polynomial(b, b.fmul(x, x), series))


def _address(context: Any, b: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return a pointer to array[row, column], and a mask of the lanes that lie inside the row."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, b, values[0])
    pointer = cgutils.get_item_pointer(context, b, kind, array, values[1:3])
    room = b.sub(b.extract_value(array.shape, 1), values[2])
    inside = b.icmp_signed("<", ir.Constant(_BITS, list(range(WIDTH))), _splat(b, room))
    return b.bitcast(pointer, _REAL.as_pointer()), inside


def _reader(masked: bool) -> Any:
    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        pointer, inside = _address(context, b, signature, values)
        if not masked:
            return b.load(pointer, align=8)
        name = f"llvm.masked.load.v{WIDTH}f64.p0"
        return _call(b, name, _REAL, pointer, _I32(8), inside, _constant(0.0))

    return intrinsic(
        lambda context, array, row, column: (lanes(array, types.intp, types.intp), generate)
    )


def _writer(masked: bool) -> Any:
    def generate(context: Any, b: Any, signature: Any, values: Any) -> Any:
        pointer, inside = _address(context, b, signature, values)
        if masked:
            name = f"llvm.masked.store.v{WIDTH}f64.p0"
            _call(b, name, ir.VoidType(), values[3], pointer, _I32(8), inside)
        else:
            b.store(values[3], pointer, align=8)
        return context.get_dummy_value()

    return intrinsic(
        lambda context, array, row, column, x: (
            types.none(array, types.intp, types.intp, lanes),
            generate,
        )
    )


# All four address array[row, column : column + WIDTH] of a C-contiguous matrix. The clipped ones
# stop at the end of the row, and read 0 beyond it.
load, load_clipped = _reader(masked=False), _reader(masked=True)
store, store_clipped = _writer(masked=False), _writer(masked=True)
