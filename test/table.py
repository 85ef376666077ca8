"""Calls for every overload in the operator table, made from its schema."""

import torch
from support import strided, tk, words

from tkops import _C

NAMES = _C.operator_names()
ALL_OVERLOADS = [
    getattr(getattr(tk, name), key) for name in NAMES for key in getattr(tk, name).overloads()
]
ALONG_ROWS = {
    *words("amax amin aminmax max min argmax argmin any all prod var std var_mean std_mean"),
    *words("linalg_vector_norm softmax log_softmax layer_norm group_norm rms_norm batch_norm"),
}
# These take row_arguments(). The others, sum and mean among them, take arguments().
ROW_OVERLOADS = [
    overload
    for overload in ALL_OVERLOADS
    if overload.overloadpacket.__name__ in ALONG_ROWS and "other" not in str(overload._schema)
]
OVERLOADS = [overload for overload in ALL_OVERLOADS if overload not in ROW_OVERLOADS]

# Those that round more than once, or whose CPU kernels are not correctly rounded.
INEXACT = {
    *words("div pow lerp addcmul addcdiv reciprocal sqrt rsqrt exp log mean sum"),
    *words("exp2 expm1 log2 log10 log1p sin cos tan erf erfc"),
    *words("sigmoid tanh hardsigmoid hardswish gelu silu mish softplus elu log_sigmoid"),
}

# Between them these have every way of reading operands, so they meet each dtype in each layout.
# The others only bring a scalar function, and take the layouts in turn.
THOROUGH = {
    *words("add sub rsub mul div floor_divide pow lerp addcmul addcdiv"),
    *words("neg abs sgn round reciprocal sqrt rsqrt exp log"),
    *words("clamp clamp_min clamp_max maximum minimum max min where masked_fill"),
    *words("eq ne lt gt le ge mean sum fill zero copy"),
    *(f"{kind}_{how}" for kind in ("logical", "bitwise") for how in ("and", "or", "xor", "not")),
}

LAYOUTS = {
    "dense": lambda shape, dtype, _: strided(shape, dtype),
    "misaligned": lambda shape, dtype, n: strided(shape, dtype, offset=3 * n + 1),
    "cropped": lambda shape, dtype, n: strided(shape, dtype, pad=5 + n),
    "stepped": lambda shape, dtype, n: strided(shape, dtype, step=1 + n % 2),
    "channels_last": lambda shape, dtype, _: strided(shape, dtype, order=(0, 2, 3, 1)),
    "transposed": lambda shape, dtype, n: strided(
        shape, dtype, order=(0, 3, 2, 1) if n % 2 else None
    ),
    "row": lambda shape, dtype, n: strided(shape[-1:] if n % 2 else shape, dtype),
    "channel": lambda shape, dtype, n: strided((shape[1], 1, 1) if n % 2 else shape, dtype),
    "zero_dim": lambda shape, dtype, n: strided(() if n % 2 else shape, dtype),
}


def base_name(overload):
    return overload.overloadpacket.__name__.removesuffix("_")


def is_out(overload):
    return any(argument.is_out for argument in overload._schema.arguments)


def is_in_place(overload):
    return overload.overloadpacket.__name__.endswith("_")


def has_derivative(overload):
    """Whether PyTorch has a formula for the overload, if its result needs one."""
    named = base_name(overload) in ("floor_divide", "copy")
    return not (named or is_out(overload) or overload is tk.remainder.Scalar_Tensor)


def twin(overload):
    """The aten overload, or its packet where that is how Python reaches the kernel."""
    packet = getattr(torch.ops.aten, overload.overloadpacket.__name__)
    key = overload._overloadname
    if base_name(overload) in ("add", "sub", "mul", "div", "floor_divide") and is_out(overload):
        key = {"Scalar_out": "out", "Scalar_mode_out": "out_mode"}.get(key, key)
    return getattr(packet, key)


def arguments(overload, dtype, shape, layout="dense"):
    """Keyword arguments for all but `out`. Numbers are exact in any dtype, so CPU and GPU agree."""
    fraction = 0.75 if dtype.is_floating_point or dtype.is_complex else 1
    numbers = {
        "min": 1,
        "max": 3 * fraction,
        "alpha": 1,
        "weight": fraction,
        "exponent": 7 * fraction,
        "min_val": 1,
        "max_val": 3 * fraction,
        "threshold": fraction,
    }
    if dtype == torch.bool and base_name(overload) == "remainder":
        numbers["self"] = 2.5  # only the CPU can raise for an integer divisor of zero
    options = {
        "dim": [0, -1],
        "rounding_mode": "floor",
        "decimals": 1,
        "approximate": "tanh",
        "nan": 1.5,
    }
    made = {}
    for argument in overload._schema.arguments:
        name, kind = argument.name, str(argument.type)
        if argument.is_out:
            continue
        if "Tensor" in kind:
            own_dtype = torch.bool if name in ("mask", "condition") else dtype
            made[name] = LAYOUTS[layout](shape, own_dtype, len(made))
            if name == "value":
                made[name] = strided((), dtype)
        elif "number" in kind:
            made[name] = numbers.get(name, 2 * fraction)
        elif name in options:
            made[name] = options[name]
    return made


def row_arguments(overload, dtype, shape, layout):
    """As arguments(), for an operator that works along dim 1 or the last."""
    options = {
        "dim": 1,
        "normalized_shape": shape[-1:],
        "num_groups": 2,
        "ord": 3,
        "correction": 0.5,
        "unbiased": False,
        "training": True,
        "momentum": 0.25,
        "eps": 1e-3,
        "cudnn_enabled": False,
    }
    first, *others = overload._schema.arguments
    made = {first.name: LAYOUTS[layout](shape, dtype, 0)}
    weights = shape[-1:] if "normalized_shape" in str(overload._schema) else shape[1:2]
    for argument in (argument for argument in others if not argument.is_out):
        if "Tensor" in str(argument.type):
            made[argument.name] = strided(weights, dtype)
        elif argument.name == "dim" and "List" in str(argument.type):
            made["dim"] = [1, -1]
        elif argument.name in options:
            made[argument.name] = options[argument.name]
    return made


def is_exact(overload, dtype):
    if dtype.is_complex:
        return False
    return base_name(overload) not in INEXACT
