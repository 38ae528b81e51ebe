"""A number for each of 32 respondents at once, as a value that kernels compute with.

`array[i, j, ALL]` reads or writes the last axis of a float32 or uint32 array as one vector. Arithmetic on it compiles
to the processor's vector instructions, so a kernel is written as for one respondent and runs for a block of them.
A comparison gives `Words` with every bit set where it holds, and `where` takes the place of `if`.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable, typeof_impl

# Two of the widest registers, so that one can compute while the other waits for its last result.
WIDTH = 32

# These exist only in compiled code: 32 floats, and 32 unsigned words.
Lanes: TypeAlias = Any
Words: TypeAlias = Any

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"{WIDTH} × {element}")


_LANES, _MASKS = _Vector(types.float32), _Vector(types.uint32)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _FLOATS if vector == _LANES else _WORDS)


class _All:
    """The index that stands for every lane."""


class _AllType(types.Dummy):  # type: ignore[misc]
    pass


ALL: Any = _All()
_ALL = _AllType("all lanes")
register_model(_AllType)(models.OpaqueModel)
typeof_impl.register(_All)(lambda *_: _ALL)
lower_constant(_AllType)(lambda context, *_: context.get_dummy_value())


def _vector_among(*operands: Any) -> _Vector | None:
    """The vector type that these share, if the rest are plain numbers."""
    vectors = {operand for operand in operands if not isinstance(operand, types.Number)}
    return vectors.pop() if len(vectors) == 1 and vectors <= {_LANES, _MASKS} else None


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: _Vector) -> Any:
    """A vector as it is, or a plain number in every lane."""
    if given == wanted:
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(_WORDS, None))


def _operator(operators: tuple[Any, ...], build: Callable[[Any, bool, Any, Any], Any], compares: bool = False) -> None:
    def typer(left: Any, right: Any) -> _Vector | None:
        vector = _vector_among(left, right)
        return _MASKS if vector and compares else vector

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _vector_among(*signature.args)
        assert vector
        left, right = (_spread(context, builder, *each, vector) for each in zip(arguments, signature.args, strict=True))
        result = build(builder, vector == _LANES, left, right)
        return builder.sext(result, _WORDS) if compares else result

    for each in operators:
        type_callable(each)(lambda _: typer)
        for operands in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(each, *operands)(lower)


def _arithmetic(name: str, on_floats: str, on_words: str) -> None:
    def build(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        # Fusing a multiply with an add is allowed. Reordering is not, since `exp` rounds by adding and subtracting.
        flags = {"flags": ["contract"]} if floats else {}
        return getattr(builder, on_floats if floats else on_words)(left, right, **flags)

    _operator((getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")), build)


def _comparison(function: Any, symbol: str) -> None:
    def build(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        if floats:
            return builder.fcmp_ordered(symbol, left, right, flags=["contract"])
        return builder.icmp_unsigned(symbol, left, right)

    _operator((function,), build, compares=True)


for _names in (
    ("add", "fadd", "add"), ("sub", "fsub", "sub"), ("mul", "fmul", "mul"), ("truediv", "fdiv", ""),
    ("and", "", "and_"), ("or", "", "or_"), ("xor", "", "xor"), ("lshift", "", "shl"), ("rshift", "", "lshr"),
):  # fmt: skip
    _arithmetic(*_names)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _comparison(getattr(operator, _name), _symbol)


def _call(builder: Any, name: str, returns: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments, **flags)


def _unary(takes: _Vector, gives: Any, build: Callable[[Any, Any], Any], function: Any = None) -> Any:
    """A function of one vector, or of a plain number put in every lane. `function` names an operator to define."""
    if function:
        accepted: tuple[Any, ...] = (_Vector,)
    else:
        accepted = (_Vector, types.Number)

        def function(_: Any) -> Any:
            raise NotImplementedError("Only kernels can call this.")

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(builder, _spread(context, builder, arguments[0], signature.args[0], takes))

    type_callable(function)(lambda _: lambda x: gives if isinstance(x, accepted) and _vector_among(x, takes) else None)
    for each in accepted:
        lower_builtin(function, each)(lower)
    return function


def _total(builder: Any, x: Any) -> Any:
    zero = ir.FloatType()(0)
    summed = _call(builder, f"vector.reduce.fadd.v{WIDTH}f32", zero.type, zero, x, fastmath=["reassoc"])
    return builder.fpext(summed, ir.DoubleType())


_unary(_LANES, _LANES, lambda builder, x: builder.fneg(x), operator.neg)
_unary(_MASKS, _MASKS, lambda builder, x: builder.not_(x), operator.invert)
_unary(_LANES, _LANES, lambda builder, x: _call(builder, f"fabs.v{WIDTH}f32", _FLOATS, x), abs)
sqrt: Callable[[Lanes], Lanes] = _unary(_LANES, _LANES, lambda b, x: _call(b, f"sqrt.v{WIDTH}f32", _FLOATS, x))
lanes: Callable[[float], Lanes] = _unary(_LANES, _LANES, lambda _, x: x)
words: Callable[[int], Words] = _unary(_MASKS, _MASKS, lambda _, x: x)
bits_of: Callable[[Lanes], Words] = _unary(_LANES, _MASKS, lambda builder, x: builder.bitcast(x, _WORDS))
from_bits: Callable[[Words], Lanes] = _unary(_MASKS, _LANES, lambda builder, x: builder.bitcast(x, _FLOATS))
number_of: Callable[[Words], Lanes] = _unary(_MASKS, _LANES, lambda builder, x: builder.sitofp(x, _FLOATS))
total: Callable[[Lanes], float] = _unary(_LANES, types.float64, _total)


def _where(_context: Any, condition: Any, yes: Any, no: Any) -> Any:
    vector = _vector_among(yes, no) or _LANES

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = (_spread(context, builder, arguments[at], signature.args[at], vector) for at in (1, 2))
        return builder.select(builder.icmp_unsigned("!=", arguments[0], ir.Constant(_WORDS, None)), *sides)

    return vector(_MASKS, yes, no), build


# Lane by lane, the second argument where the first has any bit set, and else the third.
where: Callable[[Words, Any, Any], Any] = intrinsic(_where)


def _element_of(array: Any, index: Any) -> _Vector | None:
    parts = tuple(index) if isinstance(index, types.BaseTuple) else (index,)
    if isinstance(array, types.Array) and array.layout == "C" and len(parts) == array.ndim and parts[-1:] == (_ALL,):
        return {types.float32: _LANES, types.uint32: _MASKS}.get(array.dtype)
    return None


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    positions = [
        context.cast(builder, builder.extract_value(arguments[1], axis), index_type[axis], types.intp)
        for axis in range(array_type.ndim - 1)
    ]
    array = context.make_array(array_type)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, [*positions, cgutils.intp_t(0)], True)
    return builder.bitcast(first, context.get_value_type(_element_of(array_type, index_type)).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def _load(_context: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _element_of(array, index)(array, index), build  # type: ignore[misc]


@intrinsic  # type: ignore[untyped-decorator]
def _store(_context: Any, array: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _spread(context, builder, arguments[2], value, _element_of(array, index))  # type: ignore[arg-type]
        builder.store(vector, _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), build


_ACCESS = {"forceinline": True, "_nrt": False}


@overload(operator.getitem, jit_options=_ACCESS)  # type: ignore[untyped-decorator]
def _get(array: Any, index: Any) -> Any:
    def get(array: Any, index: Any) -> Any:
        return _load(array, index)

    return get if _element_of(array, index) else None


@overload(operator.setitem, jit_options=_ACCESS)  # type: ignore[untyped-decorator]
def _set(array: Any, index: Any, value: Any) -> Any:
    def set_(array: Any, index: Any, value: Any) -> None:
        _store(array, index, value)

    return set_ if _element_of(array, index) else None
