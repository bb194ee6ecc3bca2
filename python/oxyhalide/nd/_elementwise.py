"""The element-wise functions: first the standard's, and then the rest of libnd4j's."""

from ._core import Array
from ._tables import binary as _binary, unary as _unary

abs = _unary("abs", "The magnitude of each element.")
acos = _unary("acos", "The inverse cosine, in radians.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
asin = _unary("asin", "The inverse sine, in radians.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
atan = _unary("atan", "The inverse tangent, in radians.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")
ceil = _unary("ceil", "Each element rounded up to a whole number.")
conj = _unary("conj", "The complex conjugate.")
cos = _unary("cos", "The cosine of angles in radians.")
cosh = _unary("cosh", "The hyperbolic cosine.")
exp = _unary("exp", "`e` to the power of each element.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near 0.")
floor = _unary("floor", "Each element rounded down to a whole number.")
imag = _unary("imag", "The imaginary part.")
isfinite = _unary("isfinite", "Whether each element is neither infinite nor NaN.")
isinf = _unary("isinf", "Whether each element is infinite.")
isnan = _unary("isnan", "Whether each element is NaN.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
logical_not = _unary("logical_not", "Whether each element is zero.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`.")
real = _unary("real", "The real part.")
reciprocal = _unary("reciprocal", "`1 / x`.")
round = _unary("round", "The nearest whole number, with halves going to the even one.")
sign = _unary("sign", "`x / abs(x)`, or 0 where `x` is.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
sin = _unary("sin", "The sine of angles in radians.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The principal square root.")
square = _unary("square", "`x * x`.")
tan = _unary("tan", "The tangent of angles in radians.")
tanh = _unary("tanh", "The hyperbolic tangent.")
trunc = _unary("trunc", "Each element rounded towards 0 to a whole number.")

add = _binary("add", "`x1 + x2`.")
atan2 = _binary("atan2", "The angle of the point whose y is `x1` and whose x is `x2`.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`, which keeps the sign.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
copysign = _binary("copysign", "The magnitude of `x1` with the sign of `x2`.")
divide = _binary("divide", "`x1 / x2`.")
equal = _binary("equal", "`x1 == x2`.")
floor_divide = _binary("floor_divide", "`x1 // x2`, the quotient rounded down.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
hypot = _binary("hypot", "`sqrt(x1 * x1 + x2 * x2)`, without overflow.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
logaddexp = _binary("logaddexp", "`log(exp(x1) + exp(x2))`, without overflow.")
logical_and = _binary("logical_and", "Whether neither is zero.")
logical_or = _binary("logical_or", "Whether either is not zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is zero.")
maximum = _binary("maximum", "The greater of each pair, or NaN if either is.")
minimum = _binary("minimum", "The lesser of each pair, or NaN if either is.")
multiply = _binary("multiply", "`x1 * x2`.")
nextafter = _binary("nextafter", "The next number after `x1` in the direction of `x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
pow = _binary("pow", "`x1 ** x2`.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
subtract = _binary("subtract", "`x1 - x2`.")

elu = _unary("elu", "`x` if it is not negative, else `exp(x) - 1`.")
elu_derivative = _unary("elu_derivative", "1 if `x` is not negative, else `exp(x)`.")
erf = _unary("erf", "The error function.")
hard_tanh = _unary("hard_tanh", "`x` held to the range from -1 to 1.")
hard_tanh_derivative = _unary("hard_tanh_derivative", "1 from -1 to 1, ends included, else 0.")
round_away = _unary("round_away", "The nearest whole number, with halves going away from 0.")
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-x))`.")
sigmoid_derivative = _unary("sigmoid_derivative", "`sigmoid(x) * (1 - sigmoid(x))`.")
softplus = _unary("softplus", "`log(1 + exp(x))`, without overflow.")
softsign = _unary("softsign", "`x / (1 + abs(x))`.")
softsign_derivative = _unary("softsign_derivative", "`1 / (1 + abs(x)) ** 2`.")
tanh_derivative = _unary("tanh_derivative", "`1 - tanh(x) ** 2`.")

fmod = _binary("fmod", "The remainder that has the sign of `x1`, as in C.")
stabilize = _binary("stabilize", "`x1`, held to where `exp(x1 * x2)` is a normal float32.")

_leaky_relu = _binary("leaky_relu", "")
_leaky_relu_derivative = _binary("leaky_relu_derivative", "")
_relu = _binary("relu", "")
_step = _binary("step", "")


def leaky_relu(x: Array, /, slope: Array | float = 0.01) -> Array:
    """`slope * x` if `x` is negative, else `x`."""
    return _leaky_relu(x, slope)


def leaky_relu_derivative(x: Array, /, slope: Array | float = 0.01) -> Array:
    """1 if `x` is not negative, else `slope`."""
    return _leaky_relu_derivative(x, slope)


def relu(x: Array, /, cutoff: Array | float = 0) -> Array:
    """`cutoff` if `x` is less than that, else `x`."""
    return _relu(x, cutoff)


def step(x: Array, /, cutoff: Array | float = 0) -> Array:
    """1 if `x` is greater than `cutoff`, else 0."""
    return _step(x, cutoff)
