"""VSA operations for numba on a band: 16 frequencies of a spectrum, held in vector registers.

A spectrum is only one or two bands long, which is too short for the compiler's loop vectorizer.
In an array, a band is the last axis: 16 real parts, then 16 imaginary parts, as float32.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float32, types, void
from numba.core.cgutils import get_item_pointer, int32_t, intp_t, unpack_tuple
from numba.extending import intrinsic, models, register_model

from solvers._vrf.codebooks import LANES

_VECTOR = ir.VectorType(ir.FloatType(), 2 * LANES)
_FMA = ("contract",)  # allows fused multiply-add
_Definition = tuple[Any, Any]  # a signature, and the function that emits its instructions
# Callers omit the first parameter, numba's typing context, but numba's annotations require it.
_intrinsic: Callable[[Callable[..., _Definition]], Callable[..., Any]] = intrinsic


class Band(types.Type):
    """The numba type of a band."""


band = Band("band")
register_model(Band)(lambda manager, band_type: models.PrimitiveModel(manager, band_type, _VECTOR))


def _shuffle_lanes(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, lanes: Any) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _split_halves(builder: ir.IRBuilder, vector: ir.Value) -> list[ir.Value]:
    half = vector.type.count // 2
    return [_shuffle_lanes(builder, vector, vector, range(i, i + half)) for i in (0, half)]


def _emit_product(builder: ir.IRBuilder, factors: Any, conjugate: bool) -> ir.Value:
    """Emit the complex product of two `factors`, the second conjugated if `conjugate`."""
    (a, b), (c, d) = (_split_halves(builder, factor) for factor in factors)
    d = builder.fneg(d) if conjugate else d
    ac, bd, ad, bc = (builder.fmul(*p, flags=_FMA) for p in ((a, c), (b, d), (a, d), (b, c)))
    real, imaginary = builder.fsub(ac, bd, flags=_FMA), builder.fadd(ad, bc, flags=_FMA)
    return _shuffle_lanes(builder, real, imaginary, range(2 * LANES))


def _emit_pointer(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    """Emit a pointer to the band `args[0][args[1]]`."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    typed_indices = zip(unpack_tuple(builder, args[1]), index_types, strict=True)
    index = [context.cast(builder, *pair, types.intp) for pair in typed_indices]
    pointer = get_item_pointer(context, builder, array_type, array, [*index, intp_t(0)])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any) -> _Definition:
    """Return `array[index]`, where `index` is a tuple for all axes except the last."""
    return band(array, index), lambda c, b, s, args: b.load(_emit_pointer(c, b, s, args), align=4)


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> _Definition:
    """Assign `value` to `array[index]`, and return nothing."""

    def emit_store(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _emit_pointer(context, builder, signature, args), align=4)

    return void(array, index, band), emit_store


@_intrinsic
def make_zeros(_: Any) -> _Definition:
    """Return a band of zeros, which is the empty bundle."""
    return band(), lambda *_: _VECTOR(None)


@_intrinsic
def bind(_: Any, x: Any, y: Any) -> _Definition:
    """Return `x` ⊛ `y`: circular convolution is the product of the spectra."""
    return band(band, band), lambda c, builder, s, args: _emit_product(builder, args, False)


@_intrinsic
def unbind(_: Any, x: Any, y: Any) -> _Definition:
    """Return `x` ⊗ `y`: circular correlation is the product with the conjugate."""
    return band(band, band), lambda c, builder, s, args: _emit_product(builder, args, True)


@_intrinsic
def bundle(_: Any, total: Any, weight: Any, x: Any) -> _Definition:
    """Return `total` + `weight` · `x`."""

    def emit_bundle(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        first_lane = builder.insert_element(_VECTOR(None), args[1], int32_t(0))
        weights = _shuffle_lanes(builder, first_lane, first_lane, [0] * (2 * LANES))
        return builder.fadd(args[0], builder.fmul(weights, args[2], flags=_FMA), flags=_FMA)

    return band(band, float32, band), emit_bundle


@_intrinsic
def dot(_: Any, x: Any, y: Any) -> _Definition:
    """Return the dot product of bands `x` and `y`."""

    def emit_dot(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        total = builder.fmul(*args, flags=_FMA)
        while total.type.count > 1:
            total = builder.fadd(*_split_halves(builder, total), flags=_FMA)
        return builder.extract_element(total, int32_t(0))

    return float32(band, band), emit_dot
