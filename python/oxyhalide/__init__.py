"""A compiler for image and array kernels with separate schedules, with Halide's Python API."""

import os as _os

from . import BoundaryConditions as BoundaryConditions, _native
from ._argument import Argument as Argument, ArgumentEstimates as ArgumentEstimates
from ._autoschedule import (
    AutoschedulerParams as AutoschedulerParams,
    AutoSchedulerResults as AutoSchedulerResults,
    Tuning as Tuning,
    load_plugin as load_plugin,
)
from ._buffer import Buffer as Buffer, BufferDimension as BufferDimension
from ._callable import Callable as Callable
from ._command_line import compile_standalone_runtime as compile_standalone_runtime, main as main
from ._derivative import Derivative as Derivative, propagate_adjoints as propagate_adjoints
from ._enums import (
    ArgInfoDirection as ArgInfoDirection,
    ArgInfoKind as ArgInfoKind,
    ArgumentKind as ArgumentKind,
    DeviceAPI as DeviceAPI,
    LoopAlignStrategy as LoopAlignStrategy,
    MemoryType as MemoryType,
    NameMangling as NameMangling,
    Partition as Partition,
    PrefetchBoundStrategy as PrefetchBoundStrategy,
    StmtOutputFormat as StmtOutputFormat,
    TailStrategy as TailStrategy,
    TypeCode as TypeCode,
)
from ._expr import Expr as Expr, Range as Range, Tuple as Tuple
from ._func import (
    EvictionKey as EvictionKey,
    ExternFuncArgument as ExternFuncArgument,
    Func as Func,
    evaluate as evaluate,
    evaluate_may_gpu as evaluate_may_gpu,
    funcs as funcs,
    lambda_func as lambda_func,
)
from ._func_ref import FuncRef as FuncRef, FuncTupleElementRef as FuncTupleElementRef
from ._generator import (
    Generator as Generator,
    GeneratorContext as GeneratorContext,
    active_generator_context as active_generator_context,
    alias as alias,
    create_callable_from_generator as create_callable_from_generator,
    generator as generator,
)
from ._generator_fields import (
    ArgInfo as ArgInfo,
    GeneratorParam as GeneratorParam,
    InputBuffer as InputBuffer,
    InputScalar as InputScalar,
    OutputBuffer as OutputBuffer,
    OutputScalar as OutputScalar,
)
from ._library import Module as Module, OutputFileType as OutputFileType
from ._native import HalideError as HalideError
from ._ops import (
    abs as abs,
    absd as absd,
    acos as acos,
    acosh as acosh,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    cast as cast,
    ceil as ceil,
    clamp as clamp,
    concat_bits as concat_bits,
    cos as cos,
    cosh as cosh,
    count_leading_zeros as count_leading_zeros,
    count_trailing_zeros as count_trailing_zeros,
    div_round_to_zero as div_round_to_zero,
    erf as erf,
    exp as exp,
    extract_bits as extract_bits,
    f32 as f32,
    f64 as f64,
    fast_cos as fast_cos,
    fast_exp as fast_exp,
    fast_inverse as fast_inverse,
    fast_inverse_sqrt as fast_inverse_sqrt,
    fast_log as fast_log,
    fast_pow as fast_pow,
    fast_sin as fast_sin,
    floor as floor,
    fract as fract,
    halving_add as halving_add,
    halving_sub as halving_sub,
    hypot as hypot,
    i8 as i8,
    i8_sat as i8_sat,
    i16 as i16,
    i16_sat as i16_sat,
    i32 as i32,
    i32_sat as i32_sat,
    i64 as i64,
    i64_sat as i64_sat,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    lerp as lerp,
    likely as likely,
    likely_if_innermost as likely_if_innermost,
    log as log,
    logical_not as logical_not,
    max as max,
    memoize_tag as memoize_tag,
    min as min,
    mod_round_to_zero as mod_round_to_zero,
    mul_shift_right as mul_shift_right,
    mux as mux,
    popcount as popcount,
    pow as pow,
    print as print,
    print_when as print_when,
    random_float as random_float,
    random_int as random_int,
    random_uint as random_uint,
    reinterpret as reinterpret,
    require as require,
    round as round,
    rounding_halving_add as rounding_halving_add,
    rounding_mul_shift_right as rounding_mul_shift_right,
    rounding_shift_left as rounding_shift_left,
    rounding_shift_right as rounding_shift_right,
    saturating_add as saturating_add,
    saturating_cast as saturating_cast,
    saturating_sub as saturating_sub,
    select as select,
    sin as sin,
    sinh as sinh,
    sqrt as sqrt,
    strict_float as strict_float,
    tan as tan,
    tanh as tanh,
    trunc as trunc,
    u8 as u8,
    u8_sat as u8_sat,
    u16 as u16,
    u16_sat as u16_sat,
    u32 as u32,
    u32_sat as u32_sat,
    u64 as u64,
    u64_sat as u64_sat,
    undef as undef,
    unsafe_promise_clamped as unsafe_promise_clamped,
    widen_right_add as widen_right_add,
    widen_right_mul as widen_right_mul,
    widen_right_sub as widen_right_sub,
    widening_add as widening_add,
    widening_mul as widening_mul,
    widening_shift_left as widening_shift_left,
    widening_shift_right as widening_shift_right,
    widening_sub as widening_sub,
)
from ._param import (
    Dimension as Dimension,
    ImageParam as ImageParam,
    OutputImageParam as OutputImageParam,
    Param as Param,
)
from ._pipeline import Pipeline as Pipeline
from ._profile import (
    Explanation as Explanation,
    FuncProfile as FuncProfile,
    Profile as Profile,
    Remark as Remark,
)
from ._reductions import (
    argmax as argmax,
    argmin as argmin,
    maximum as maximum,
    minimum as minimum,
    product as product,
    sum as sum,
)
from ._serialize import (
    deserialize_parameters as deserialize_parameters,
    deserialize_pipeline as deserialize_pipeline,
    serialize_pipeline as serialize_pipeline,
)
from ._stage import LoopLevel as LoopLevel, Stage as Stage
from ._target import (
    Target as Target,
    get_host_target as get_host_target,
    get_jit_target_from_environment as get_jit_target_from_environment,
    get_target_from_environment as get_target_from_environment,
    host_supports_target_device as host_supports_target_device,
    target_feature_for_device_api as target_feature_for_device_api,
)
from ._target_names import (
    TargetArch as TargetArch,
    TargetFeature as TargetFeature,
    TargetOS as TargetOS,
    TargetProcessorTune as TargetProcessorTune,
)
from ._trace import TraceEvent as TraceEvent, TraceKind as TraceKind
from ._type import (
    BFloat as BFloat,
    Bool as Bool,
    Float as Float,
    Handle as Handle,
    Int as Int,
    Type as Type,
    UInt as UInt,
)
from ._var import RDom as RDom, RVar as RVar, Var as Var, VarOrRVar as VarOrRVar, vars as vars

__version__ = _native.VERSION

# `_` stands for as many of the implicit variables `_0`, `_1` and so on as are needed.
_ = Var("_")
_0, _1, _2, _3, _4, _5, _6, _7, _8, _9 = map(Var.implicit, range(10))


def install_dir() -> str:
    """The package's folder."""
    return _os.path.dirname(__file__)


_native.set_bundled_llvm(_os.path.join(install_dir(), "llvm"))
if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork_in_parent,
        after_in_child=_native.after_fork_in_child,
    )
