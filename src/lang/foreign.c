#include "lang/foreign.h"

#include <string.h>

/* `words` are parted by blanks. A table ends with NULL. */
typedef struct {
    const char *words, *hint;
} Hint;

static const Hint OTHER_SPELLINGS[] = {
    {"ln", "did you mean log?"},
    {"asin", "did you mean arcsin?"},
    {"acos", "did you mean arccos?"},
    {"asinh", "did you mean arcsinh?"},
    {"acosh", "did you mean arccosh?"},
    {"atanh", "did you mean arctanh?"},
    {"rint around", "did you mean round?"},
    {"mod remainder", "write a remainder with %"},
    {"floor_divide", "write a // b"},
    {"logical_and logical_or logical_not not", "write a & b, a | b and ~a"},
    {"atan", "did you mean arctan?"},
    {"atan2", "did you mean arctan2?"},
    {"fabs absolute", "did you mean abs?"},
    {"amin", "did you mean min?"},
    {"amax", "did you mean max?"},
    {"fmin", "did you mean minimum?"},
    {"fmax", "did you mean maximum?"},
    {"average", "did you mean mean?"},
    {"cat concatenate hstack vstack column_stack", "did you mean concat?"},
    {"broadcast_to", "did you mean broadcast?"},
    {"permute swapaxes moveaxis", "did you mean transpose?"},
    {"detach", "did you mean stop_gradient?"},
    {"swish", "did you mean silu?"},
    {"expit", "did you mean sigmoid?"},
    {"pow power", "write a power with **"},
    {"matmul dot", "write a matrix product with @"},
    {"gather index_select", "write a[i], or take(a, i, axis)"},
    {"scatter scatter_add index_add bincount", "did you mean segment_sum?"},
    {"astype", "convert with int(x) or float(x)"},
    {"interpn map_coordinates", "did you mean grid_sample?"},
    {"clamp", "did you mean clip?"},
    {"inner", "did you mean vecdot?"},
    {"div", "did you mean divergence?"},
    {"identity", "did you mean eye?"},
    {"diff", "a derivative is written d(u, x)"},
    {"array asarray stack", "a list is an array already: [a, b]"},
    {NULL},
};

/* Each hint is a definition that the file can have. */
static const Hint DEFINABLE[] = {
    {"sec", "(x) = 1 / cos(x)"},
    {"csc", "(x) = 1 / sin(x)"},
    {"cot", "(x) = 1 / tan(x)"},
    {"sech", "(x) = 1 / cosh(x)"},
    {"csch", "(x) = 1 / sinh(x)"},
    {"coth", "(x) = 1 / tanh(x)"},
    {"sinc", "(x) = where(x == 0, 1, sin(pi * x) / (pi * x))"},
    {"exp2", "(x) = 2**x"},
    {"cbrt", "(x) = sign(x) * abs(x)**(1 / 3)"},
    {"rsqrt", "(x) = 1 / sqrt(x)"},
    {"hypot", "(a, b) = sqrt(a**2 + b**2)"},
    {"trunc fix", "(x) = sign(x) * floor(abs(x))"},
    {"isnan", "(x) = x != x"},
    {"elu celu", "(x) = where(x > 0, x, expm1(x))"},
    {"leaky_relu lrelu", "(x) = maximum(x, 0.01 * x)"},
    {"relu6", "(x) = minimum(relu(x), 6)"},
    {"softsign", "(x) = x / (1 + abs(x))"},
    {"mish", "(x) = x * tanh(softplus(x))"},
    {"zeros", "(shape) = broadcast(0, shape)"},
    {"ones", "(shape) = broadcast(1, shape)"},
    {NULL},
};

static const Hint ABSENT[] = {
    {"real imag conj conjugate angle", "there are no complex numbers; use a column for each part"},
    {"rand randn random", "random numbers come from a statement: draw x[N, 1] = uniform(0, 1)"},
    {"logspace meshgrid", "make the numbers from linspace, or declare an input"},
    {"squeeze expand_dims ravel flatten", "use reshape, or an index such as x[:, None]"},
    {"argsort sort median nansum nanmean nanmin "
     "nanmax all any isinf isfinite signbit copysign heaviside outer einsum "
     "diag expm logm sqrtm tile roll flip pad split fft "
     "erfinv erfcx gamma logit logaddexp selu prelu glu softmin",
     "it is not built in, so define it before this line"},
    {NULL},
};

static const Hint VALUES[] = {
    {"np numpy torch jnp math", "functions take no prefix: write sin(x)"},
    {"loss", "the loss has a value only after a minimize or a term"},
    {NULL},
};

static const Hint STATEMENTS[] = {
    {"maximize maximise", "to maximize a value, minimize its negative: minimize -value"},
    {"import from", "nothing is imported; functions such as sin are built in"},
    {"def function lambda", "a function is one line: f(x) = x**2"},
    {"print return", "name the value, and then write: output NAME"},
    {"while", "a loop has a fixed number of passes: for i in range(4):"},
    {"end endfor", "a loop ends with its indented lines"},
    {"if elif else", "choose with where(condition, a, b)"},
    {NULL},
};

static const char *find_hint(const Hint *hints, Token word) {
    for (const Hint *hint = hints; hint->words; hint++) {
        for (const char *at = hint->words; *at; at += *at == ' ') {
            size_t length = strcspn(at, " ");
            if (length == (size_t)word.length && memcmp(at, word.text, length) == 0)
                return hint->hint;
            at += length;
        }
    }
    return NULL;
}

const char *foreign_function_hint(Reader *r, Token name) {
    const char *definition = find_hint(DEFINABLE, name), *other = find_hint(OTHER_SPELLINGS, name);
    if (definition)
        return reader_printf(r, "it is not built in, so define it before this line: %.*s%s",
                             SPELLING(name), definition);
    return other ? other : find_hint(ABSENT, name);
}

const char *foreign_value_hint(Token name) { return find_hint(VALUES, name); }

const char *foreign_statement_hint(Token word) { return find_hint(STATEMENTS, word); }
