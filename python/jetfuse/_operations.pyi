# Made by write_stubs.py from the library's tables. Do not edit.
from typing import Any, Literal

from ._networks import BuiltinNetwork
from ._stages import Setting, Stage
from ._values import Argument, Value

def abs(x: Argument) -> Value:
    """The function of this name, of each element."""

def adam(
    *,
    steps: Setting | None = None,
    dtype: Literal["f32", "f64"] | None = None,
    precision: Literal["exact", "tf32", "f16"] | None = None,
    target_loss: Setting | None = None,
    lr: Setting | None = None,
    schedule: Literal["constant", "exponential", "cosine", "plateau"] | None = None,
    final_lr: Setting | None = None,
    warmup: Setting | None = None,
    patience: Setting | None = None,
    factor: Setting | None = None,
    beta1: Setting | None = None,
    beta2: Setting | None = None,
    epsilon: Setting | None = None,
    weight_decay: Setting | None = None,
    clip: Setting | None = None,
    freeze: Setting | None = None,
    terms: Setting | None = None,
    weights: Setting | None = None,
    until: Setting | None = None,
    best: Setting | None = None,
    best_patience: Setting | None = None,
) -> Stage:
    """A stage of training, as `train adam(...)`."""

def add(a: Argument, b: Argument) -> Value:
    """The sum."""

def arange(start: Argument, stop: Argument = None, step: Argument = 1) -> Value:
    """Numbers a step apart from start, or from 0, up to but not including stop."""

def arccos(x: Argument) -> Value:
    """The function of this name, of each element."""

def arccosh(x: Argument) -> Value:
    """The function of this name, of each element."""

def arcsin(x: Argument) -> Value:
    """The function of this name, of each element."""

def arcsinh(x: Argument) -> Value:
    """The function of this name, of each element."""

def arctan(x: Argument) -> Value:
    """The function of this name, of each element."""

def arctan2(y: Argument, x: Argument) -> Value:
    """The angle of the point (x, y)."""

def arctanh(x: Argument) -> Value:
    """The function of this name, of each element."""

def argmax(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The index of the first greatest element along an axis."""

def argmin(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The index of the first least element along an axis."""

def balanced(every: Argument = 100) -> Value:
    """A term's weight that evens out the norms of the terms' gradients."""

def ball(centre: Argument, radius: Argument) -> Value:
    """A disc or a ball, in any dimension."""

def bitwise_and(a: Argument, b: Argument) -> Value:
    """And."""

def bitwise_or(a: Argument, b: Argument) -> Value:
    """Or."""

def boundary(shape: Argument, where: Argument = None) -> Value:
    """For a draw: points that are even by area, where a test of the point holds."""

def box(low: Argument, high: Argument) -> Value:
    """The box between two corners, in any dimension."""

def broadcast(x: Argument, shape: Argument) -> Value:
    """x repeated to fill a shape."""

def causal(residual: Argument, t: Argument, epsilon: Argument = 1, bins: Argument = 32) -> Value:
    """A weight for each residual that stays small until those of earlier times are."""

def ceil(x: Argument) -> Value:
    """The function of this name, of each element."""

def clip(x: Argument, a_min: Argument = None, a_max: Argument = None) -> Value:
    """x kept between two bounds."""

def columns(x: Argument) -> list[Value]:
    """The list of the columns of x, each [N, 1]."""

def concat(parts: Argument, axis: Argument = -1) -> Value:
    """Arrays joined along an axis."""

def cos(x: Argument) -> Value:
    """The function of this name, of each element."""

def cosh(x: Argument) -> Value:
    """The function of this name, of each element."""

def cross(a: Argument, b: Argument) -> Value:
    """The cross product of each pair of vectors."""

def cumprod(x: Argument, axis: Argument = None) -> Value:
    """The running product along an axis."""

def cumsum(x: Argument, axis: Argument = None) -> Value:
    """The running sum along an axis."""

def curl(w: Argument, p: Argument) -> Value:
    """The curl of a field: [N, 3], or [N, 1] in a plane."""

def cylinder(start: Argument, end: Argument, radius: Argument) -> Value:
    """The cylinder around the line between two points."""

def d(u: Argument, x: Argument, *more: Argument) -> Value:
    """The derivative of each row of u by the same row of one column, and then by more."""

def det(x: Argument) -> Value:
    """The determinant of each small matrix."""

def distance(shape: Argument, points: Argument) -> Value:
    """A smooth function that is negative inside, and zero with unit slope on the boundary."""

def div(a: Argument, b: Argument) -> Value:
    """The quotient."""

def divergence(w: Argument, p: Argument) -> Value:
    """The sum of the derivatives of each column of w by that of p."""

def equal(a: Argument, b: Argument) -> Value:
    """1 where a equals b, else 0."""

def erf(x: Argument) -> Value:
    """The function of this name, of each element."""

def erfc(x: Argument) -> Value:
    """The function of this name, of each element."""

def exp(x: Argument) -> Value:
    """The function of this name, of each element."""

def expm1(x: Argument) -> Value:
    """The function of this name, of each element."""

def eye(N: Argument, M: Argument = None, k: Argument = 0) -> Value:
    """A matrix with ones on one diagonal."""

def float(x: Argument) -> Value:
    """An integer as a real."""

def floor(x: Argument) -> Value:
    """The function of this name, of each element."""

def floor_divide(a: Argument, b: Argument) -> Value:
    """The quotient, rounded down."""

def fmod(a: Argument, b: Argument) -> Value:
    """The function of this name, of each pair of elements."""

def fourier(
    width: Argument,
    count: Argument,
    std: Argument = 1,
    trained: bool = False,
    *,
    name: str | None = None,
) -> BuiltinNetwork:
    """Sines and cosines of random frequencies."""

def gelu(x: Argument) -> Value:
    """The function of this name, of each element."""

def glorot() -> Value:
    """The normal distribution with variance 2 / (rows + columns)."""

def grad(scalar: Argument, x: Argument) -> Value:
    """The gradient of a scalar by an array."""

def gradient(u: Argument, p: Argument) -> Value:
    """The derivatives of each row of u by the D columns of p: [N, D]."""

def greater(a: Argument, b: Argument) -> Value:
    """1 where a is above b, else 0."""

def greater_equal(a: Argument, b: Argument) -> Value:
    """1 where a is at least b, else 0."""

def grid(shape: Argument, count: Argument) -> Value:
    """The points in the shape of a regular grid, with that many along its longest side."""

def grid_sample(
    grid: Argument,
    p: Argument,
    low: Argument = 0,
    high: Argument = 1,
    order: Argument = 1,
) -> Value:
    """A regular grid from low to high at the points p, linearly or, with order 3, by cubics."""

def halton(low: Argument, high: Argument) -> Value:
    """A box filled with low-discrepancy rows."""

def hash_grid(
    width: Argument,
    levels: Argument = 8,
    features: Argument = 2,
    size: Argument = 65536,
    coarsest: Argument = 8,
    finest: Argument = 256,
    *,
    name: str | None = None,
) -> BuiltinNetwork:
    """Trained features on grids of many resolutions over the unit cube."""

def hessian(u: Argument, p: Argument) -> Value:
    """The second derivatives of u by the columns of p: [N, D, D]."""

def inside(shape: Argument, where: Argument = None) -> Value:
    """For a draw: points that are even by volume, where a test of the point holds."""

def int(x: Argument) -> Value:
    """A real as a 64-bit integer, rounded towards 0."""

def interp(
    x: Argument,
    xp: Argument,
    fp: Argument,
    left: Argument = None,
    right: Argument = None,
) -> Value:
    """The piecewise linear function through the points (xp, fp)."""

def interval(low: Argument, high: Argument) -> Value:
    """A range of time or of a parameter, for shape * interval(...)."""

def inv(x: Argument) -> Value:
    """The inverse of each small matrix."""

def invert(x: Argument) -> Value:
    """Not."""

def jacobian(w: Argument, p: Argument) -> Value:
    """The derivatives of the C columns of w by those of p: [N, C, D]."""

def laplacian(u: Argument, x: Argument, *more: Argument) -> Value:
    """The sum of the second derivatives of u by all the columns given."""

def lbfgs(
    *,
    steps: Setting | None = None,
    dtype: Literal["f32", "f64"] | None = None,
    precision: Literal["exact", "tf32", "f16"] | None = None,
    target_loss: Setting | None = None,
    history: Setting | None = None,
    tolerance: Setting | None = None,
    freeze: Setting | None = None,
    terms: Setting | None = None,
    weights: Setting | None = None,
    until: Setting | None = None,
    best: Setting | None = None,
    best_patience: Setting | None = None,
) -> Stage:
    """A stage of training, as `train lbfgs(...)`."""

def len(x: Argument) -> Any:
    """The length of a list, or the first size of an array."""

def less(a: Argument, b: Argument) -> Value:
    """1 where a is below b, else 0."""

def less_equal(a: Argument, b: Argument) -> Value:
    """1 where a is at most b, else 0."""

def linspace(start: Argument, stop: Argument, num: Argument = 50, endpoint: bool = True) -> Value:
    """So many evenly spaced numbers from start to stop."""

def lm(
    *,
    steps: Setting | None = None,
    dtype: Literal["f32", "f64"] | None = None,
    precision: Literal["exact", "tf32", "f16"] | None = None,
    target_loss: Setting | None = None,
    damping: Setting | None = None,
    acceleration: Literal["geodesic", "none"] | None = None,
    tolerance: Setting | None = None,
    freeze: Setting | None = None,
    terms: Setting | None = None,
    weights: Setting | None = None,
    until: Setting | None = None,
    best: Setting | None = None,
    best_patience: Setting | None = None,
) -> Stage:
    """A stage of training, as `train lm(...)`."""

def log(x: Argument) -> Value:
    """The function of this name, of each element."""

def log10(x: Argument) -> Value:
    """The function of this name, of each element."""

def log1p(x: Argument) -> Value:
    """The function of this name, of each element."""

def log2(x: Argument) -> Value:
    """The function of this name, of each element."""

def log_softmax(x: Argument, axis: Argument = -1) -> Value:
    """The logarithm of softmax, without underflow."""

def logsumexp(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The logarithm of the sum of exp(x) along axes, without overflow."""

def matmul(a: Argument, b: Argument) -> Value:
    """The matrix product, of batches too."""

def max(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The greatest element along axes."""

def maximum(a: Argument, b: Argument) -> Value:
    """The function of this name, of each pair of elements."""

def mean(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The mean along axes."""

def min(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The least element along axes."""

def minimum(a: Argument, b: Argument) -> Value:
    """The function of this name, of each pair of elements."""

def mlp(widths: Argument, activation: Argument, *, name: str | None = None) -> BuiltinNetwork:
    """Dense layers, with the activation between them."""

def mod(a: Argument, b: Argument) -> Value:
    """The remainder, with the sign of b."""

def mul(a: Argument, b: Argument) -> Value:
    """The product of each pair of elements."""

def neg(x: Argument) -> Value:
    """The negative."""

def norm(
    x: Argument,
    ord: Argument = None,
    axis: Argument = None,
    keepdims: bool = False,
) -> Value:
    """The Euclidean norm along axes, or that of another order."""

def normal(mean: Argument, std: Argument) -> Value:
    """The normal distribution."""

def not_equal(a: Argument, b: Argument) -> Value:
    """1 where a differs from b, else 0."""

def outward(shape: Argument, points: Argument) -> Value:
    """The unit normal at points on the boundary."""

def periodic(x: Argument, period: Argument, harmonics: Argument = 1) -> Value:
    """Sines and cosines of one column that repeat with a period."""

def pick(x: Argument, indices: Argument, axis: Argument = 0) -> Value:
    """x[i, j] for the indices [i, j], from an axis on."""

def point(shape: Argument) -> Value:
    """Stands for the shape's points in the test of inside or boundary."""

def polygon(vertices: Argument) -> Value:
    """The polygon with vertices [[x, y], ...], in either winding."""

def polyhedron(triangles: Argument) -> Value:
    """What a closed surface of [n, 3, 3] triangles encloses."""

def pow(a: Argument, b: Argument) -> Value:
    """a to the power of b."""

def previous(value: Argument, first: Argument) -> Value:
    """The value as it was in the window before; in the first window, `first`."""

def prod(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The product along axes."""

def range(start: Argument, stop: Argument = None, step: Argument = 1) -> list[Any]:
    """The list of whole numbers from start, or from 0, up to but not including stop."""

def recurrence(a: Argument, b: Argument, axis: Argument = 0) -> Value:
    """The y with y[0] = b[0] and y[i] = a[i] * y[i - 1] + b[i] along an axis."""

def relu(x: Argument) -> Value:
    """The function of this name, of each element."""

def repeat(x: Argument, repeats: Argument, axis: Argument = None) -> Any:
    """Each element several times in a row: repeat(20, 3) is [20, 20, 20]."""

def reshape(x: Argument, shape: Argument) -> Value:
    """The same elements in another shape, of which one size may be -1."""

def round(x: Argument, decimals: Argument = 0) -> Value:
    """The nearest number with so many decimals; a half goes to the even one."""

def segment_sum(values: Argument, ids: Argument, n: Argument) -> Value:
    """For each id below n, the sum of the rows that have it."""

def sgd(
    *,
    steps: Setting | None = None,
    dtype: Literal["f32", "f64"] | None = None,
    precision: Literal["exact", "tf32", "f16"] | None = None,
    target_loss: Setting | None = None,
    lr: Setting | None = None,
    schedule: Literal["constant", "exponential", "cosine", "plateau"] | None = None,
    final_lr: Setting | None = None,
    warmup: Setting | None = None,
    patience: Setting | None = None,
    factor: Setting | None = None,
    momentum: Setting | None = None,
    weight_decay: Setting | None = None,
    clip: Setting | None = None,
    freeze: Setting | None = None,
    terms: Setting | None = None,
    weights: Setting | None = None,
    until: Setting | None = None,
    best: Setting | None = None,
    best_patience: Setting | None = None,
) -> Stage:
    """A stage of training, as `train sgd(...)`."""

def sigmoid(x: Argument) -> Value:
    """The function of this name, of each element."""

def sign(x: Argument) -> Value:
    """The function of this name, of each element."""

def silu(x: Argument) -> Value:
    """The function of this name, of each element."""

def sin(x: Argument) -> Value:
    """The function of this name, of each element."""

def sinh(x: Argument) -> Value:
    """The function of this name, of each element."""

def siren(
    widths: Argument,
    frequency: Argument = 30,
    *,
    name: str | None = None,
) -> BuiltinNetwork:
    """Dense layers with sines."""

def soap(
    *,
    steps: Setting | None = None,
    dtype: Literal["f32", "f64"] | None = None,
    precision: Literal["exact", "tf32", "f16"] | None = None,
    target_loss: Setting | None = None,
    lr: Setting | None = None,
    schedule: Literal["constant", "exponential", "cosine", "plateau"] | None = None,
    final_lr: Setting | None = None,
    warmup: Setting | None = None,
    patience: Setting | None = None,
    factor: Setting | None = None,
    beta1: Setting | None = None,
    beta2: Setting | None = None,
    epsilon: Setting | None = None,
    weight_decay: Setting | None = None,
    clip: Setting | None = None,
    refresh: Setting | None = None,
    freeze: Setting | None = None,
    terms: Setting | None = None,
    weights: Setting | None = None,
    until: Setting | None = None,
    best: Setting | None = None,
    best_patience: Setting | None = None,
) -> Stage:
    """A stage of training, as `train soap(...)`."""

def softmax(x: Argument, axis: Argument = -1) -> Value:
    """exp(x) over its sum along axes, without overflow."""

def softplus(x: Argument) -> Value:
    """The function of this name, of each element."""

def solve(a: Argument, b: Argument) -> Value:
    """The x for which a @ x is b, for each small matrix."""

def spatial_hash(x: Argument, y: Argument, z: Argument) -> Value:
    """The hash of a cell's whole coordinates, below 2^24."""

def sqrt(x: Argument) -> Value:
    """The function of this name, of each element."""

def square(x: Argument) -> Value:
    """The function of this name, of each element."""

def std(x: Argument, axis: Argument = None, ddof: Argument = 0, keepdims: bool = False) -> Value:
    """The standard deviation along axes."""

def stitch(value: Argument, t: Argument) -> Value:
    """The value as it is in the window that t lies in."""

def stl(path: Argument, scale: Argument = 1) -> Value:
    """What the closed surface in an STL file encloses."""

def stop_gradient(x: Argument) -> Value:
    """The function of this name, of each element."""

def sub(a: Argument, b: Argument) -> Value:
    """The difference."""

def sum(x: Argument, axis: Argument = None, keepdims: bool = False) -> Value:
    """The sum along axes."""

def take(x: Argument, indices: Argument, axis: Argument = None) -> Value:
    """The elements at these indices along an axis."""

def tan(x: Argument) -> Value:
    """The function of this name, of each element."""

def tanh(x: Argument) -> Value:
    """The function of this name, of each element."""

def trace(x: Argument, offset: Argument = 0) -> Value:
    """The sum of the diagonal of each matrix."""

def transpose(x: Argument, axes: Argument = None) -> Value:
    """x with its axes in another order, or reversed."""

def uniform(low: Argument, high: Argument) -> Value:
    """The uniform distribution; lists of bounds make a box."""

def var(x: Argument, axis: Argument = None, ddof: Argument = 0, keepdims: bool = False) -> Value:
    """The variance along axes."""

def vecdot(a: Argument, b: Argument, axis: Argument = -1) -> Value:
    """The dot product of each pair of vectors."""

def where(condition: Argument, a: Argument, b: Argument) -> Value:
    """a where the condition is not 0, and else b."""
