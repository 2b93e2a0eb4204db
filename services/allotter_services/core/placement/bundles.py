"""Bundles: named arrays that a kernel receives as one pointer.

Passed as a tuple, every array would be unboxed on each call from Python and copied on each call between kernels,
which costs more than placing a request does, and doubles the time to compile.
"""

from array import array
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, unbox
from numpy.typing import DTypeLike

_WORD = ir.IntType(64)


def table(dtype: DTypeLike, dimensions: int = 1) -> Any:
    """Declares a field of a bundle that is a contiguous array. Any other field is an int or a bundle."""
    return field(metadata={"table": (np.dtype(dtype), dimensions)})


@dataclass(frozen=True, eq=False)
class Bundle(int):
    """Its value is the address of a block of words, with the address and shape of each array. It keeps all alive."""

    def __new__(cls, *given: Any, **named: Any) -> Self:
        words = array("q")
        for at, member in enumerate(fields(cls)):
            value = given[at] if at < len(given) else named[member.name]
            if not member.metadata:
                words.append(value)
            elif value.flags.c_contiguous and (value.dtype, value.ndim) == member.metadata["table"]:
                words.extend((value.ctypes.data, *value.shape))
            else:
                raise TypeError(f"{cls.__name__}.{member.name} is not the table that it is declared to be")
        bundle = super().__new__(cls, words.buffer_info()[0])
        object.__setattr__(bundle, "_words", words)
        return bundle

    @classmethod
    def of_block(cls, words: "array[int]") -> Self:
        """For kernels alone, from a block that is already laid out. It is ten times as quick to make."""
        bundle = int.__new__(cls, words.buffer_info()[0])
        bundle.__dict__["_words"] = words
        return bundle


class BundleType(types.Type):
    def __init__(self, name: str, members: tuple[tuple[str, int, Any], ...]) -> None:
        self.members = members  # each a name, the index of its first word, and its type
        super().__init__(name)


def bundle_type(bundle: Any) -> BundleType:
    members, word = [], 0
    for member in fields(bundle):
        dtype, dimensions = member.metadata.get("table", (None, 0))
        if dimensions:
            kind: Any = types.Array(numba.from_dtype(dtype), dimensions, "C")
        else:
            kind = types.int64 if member.type is int else bundle_type(member.type)
        members.append((member.name, word, kind))
        word += 1 + dimensions
    return BundleType(bundle.__name__, tuple(members))


@register_model(BundleType)
class _BundleModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BundleType) -> None:
        super().__init__(manager, kind, _WORD)


@infer_getattr
class _BundleFields(AttributeTemplate):
    key = BundleType

    def generic_resolve(self, bundle: BundleType, name: str) -> Any:
        return next((kind for member, _, kind in bundle.members if member == name), None)


@unbox(BundleType)
def _unbox(kind: BundleType, instance: Any, boxing: Any) -> Any:
    return NativeValue(boxing.pyapi.long_as_longlong(instance), is_error=boxing.pyapi.c_api_error())


@lower_getattr_generic(BundleType)
def _load_field(context: Any, builder: Any, bundle: BundleType, address: Any, name: str) -> Any:
    first, kind = next((word, kind) for member, word, kind in bundle.members if member == name)

    def load(word: int) -> Any:
        value = builder.load(builder.gep(builder.inttoptr(address, _WORD.as_pointer()), [_WORD(first + word)]))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that it leaves every loop
        return value

    if not isinstance(kind, types.Array):
        return load(0)
    shape = [load(1 + dimension) for dimension in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(load(0), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
