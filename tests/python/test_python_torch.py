"""PyTorch's tensors, graphs as its modules, and networks that come from it and from ONNX."""

import copy
import math
import pickle

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import jetfuse as jf
import jetfuse.torch

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def close(actual, expected, tolerance=1e-11):
    torch.testing.assert_close(torch.as_tensor(actual), expected, rtol=tolerance, atol=tolerance)


def slope(u, x):
    return torch.autograd.grad(u.sum(), x, create_graph=True)[0]


def points(rows=6, columns=2):
    return torch.rand(rows, columns, dtype=torch.float64, requires_grad=True)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_tensors_go_in_and_come_out_without_a_copy():
    program = jf.Program(jf.parse("input x[N, 2]\nparam k = 2\ny = k * x\noutput y"), "interpreter")
    x = torch.rand(3, 2, requires_grad=True)
    close(program.run("y", x=x), 2 * x.detach())
    assert torch.from_dlpack(program.view("x")).data_ptr() == x.data_ptr()
    torch.from_dlpack(program.view("k")).fill_(3)
    negated = torch.complex(x, x).detach().conj().imag
    for given in (x.double(), x.T.contiguous().T, x.bfloat16(), (9 * x).long(), negated):
        close(program.run("y", x=given), 3 * given.detach().float())


# ---- jetfuse.torch ----


def test_a_module_takes_and_gives_indices():
    text = "input i[N]: int\nparam E[5, 3] = normal(0, 1)\ny = E[i]\nbest = argmax(y, axis=1)"
    module = jetfuse.torch.Module(jf.parse(text), "y, best").double()
    i = torch.tensor([4, 0, 4])
    y, best = module(i.int())
    close(y, module.E[i])
    close(best, y.argmax(1))
    close(slope(y**2, module.E), slope(module.E[i] ** 2, module.E))
    with pytest.raises(jf.ArgumentError, match="integers"):
        module(i / 2)


def burgers_module(net):
    g = jf.Graph()
    p = g.input("p", ("N", 2))
    x, t, u = p[:, :1], p[:, 1:], jf.from_torch(net)(p)
    g.output(residual=jf.d(u, t) + u * jf.d(u, x) - g.input("nu", default=0.1) * jf.d(u, x, x))
    return jetfuse.torch.Module(g)


def burgers_by_autograd(net, p):
    u = net(p)
    u_x, u_t = slope(u, p).split(1, 1)
    return u_t + u * u_x - 0.1 * slope(u_x, p)[:, :1]


def small_net():
    return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1)).double()


def test_a_fused_residual_trains_the_users_own_network():
    ours = small_net()
    theirs = copy.deepcopy(ours)
    fused, batches = burgers_module(ours), [points(rows) for rows in (20, 20, 30)]
    for net, residual in ((ours, fused), (theirs, lambda p: burgers_by_autograd(theirs, p))):
        optimizer = torch.optim.Adam(net.parameters(), 0.1)
        for p in batches:
            optimizer.zero_grad()
            (residual(p[:10]).square().mean() + residual(p[10:]).abs().mean()).backward()
            optimizer.step()
    for trained, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        close(trained, expected, 1e-9)
    assert list(map(id, fused.parameters())) == list(map(id, ours.parameters()))


MODEL = """input x[N, 1]
input unused[M]
input shift = 0.5
f = fourier(1, 2)
param float = 2
u = float * sum(f(x), 1)**2 + shift
v = x[1:] * x[:-1]
output u, v"""


def test_gradients_of_any_order_by_inputs_and_parameters():
    module = jetfuse.torch.Module(jf.parse(MODEL)).double()
    trained = {name: param.requires_grad for name, param in module.named_parameters()}
    assert (module.inputs, trained) == (("x", "shift"), {"f_B": False, "float": True})
    x, (frequencies, scale) = points(5, 1), module.parameters()
    z = 2 * math.pi * x @ frequencies
    expected = scale * (z.sin() + z.cos()).sum(1) ** 2 + 0.5
    u, v = module(x)
    close(u, expected)
    close(module(shift=1, x=x)[0], expected + 0.5)
    close(v, x[1:] * x[:-1])
    actual, wanted = (
        torch.autograd.grad(slope(y, x).square().sum(), (x, scale)) for y in (u, expected)
    )
    close(actual[0], wanted[0], 1e-9)
    close(actual[1], wanted[1], 1e-9)


def test_a_loss_brings_its_gradients_in_one_pass():
    g, net, p = jf.Graph(), small_net(), points(20)
    g.minimize(jf.mean(jf.from_torch(net)(g.input("p", ("N", 2))) ** 2))
    module, sources = jetfuse.torch.Module(g), (p, *net.parameters())
    device, _ = jetfuse.torch._device_for(p.device)
    loss, expected = 3 * module(p), 3 * net(p).square().mean()
    launches = device.counters["launches"]
    close(loss, expected)
    for _ in range(2):
        found = torch.autograd.grad(loss, sources, retain_graph=True)
        torch.testing.assert_close(found, torch.autograd.grad(expected, sources, retain_graph=True))
    assert device.counters["launches"] == launches
    with torch.no_grad():
        close(3 * module(p), expected.detach())


def test_a_module_is_copied_pickled_and_restored():
    module, p = burgers_module(small_net()), points(20)
    expected, other = module(p), burgers_module(small_net())
    other.load_state_dict(module.state_dict())
    for twin in (copy.deepcopy(module), pickle.loads(pickle.dumps(module)), other):
        close(twin(p), expected)
        assert next(twin.parameters()) is not next(module.parameters())


def test_wrong_calls_of_a_module_say_why():
    module = burgers_module(small_net())
    with pytest.raises(jf.UnboundError, match="input p"):
        module()
    with pytest.raises(jf.ArgumentError, match="takes p, nu, not q"):
        module(q=points())
    with pytest.raises(jf.ShapeError, match=r"p is \[N, 2\], but its array is \[6, 3\]"):
        module(points(6, 3))
    loss = module(points(20)).sum()
    next(module.parameters()).detach().add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


# ---- Importing ----


class FourierResidual(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("B", torch.randn(2, 4))
        self.layers = nn.ModuleList(nn.Linear(8, 8, bias=i == 0) for i in range(2))
        self.gain = nn.Parameter(torch.tensor([0.7]))
        self.last = nn.Parameter(torch.randn(1, 8))

    def forward(self, p):
        z = p @ (2 * math.pi * self.B.to(p.device))
        h = torch.cat([z.sin(), torch.cos(z)], dim=-1)
        for layer in self.layers:
            h = h + torch.tanh(self.gain.exp() * layer(h)) / self.last.shape[1]
        x, t = p[:, 0:1], p[:, 1].unsqueeze(-1)
        return -torch.sin(math.pi * x) + t * (1 - x**2) * (h @ self.last.t())


class Shuffling(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(2, 12), nn.Linear(4, 4)

    def forward(self, p):
        h = self.second(self.first(p).view(p.size(0), 3, 4)).transpose(1, 2).flatten(1)
        a, b = h.chunk(2, dim=1)
        h = torch.where(a > 0, a.exp(), b.clamp(min=-0.1)) * torch.ones_like(a)
        h += 1
        return torch.stack([h.mean(1), functional.softmax(h, -1)[:, -1]], 1).sum(1, keepdim=True)


def with_activations():
    kinds = (nn.SiLU, nn.GELU, nn.ELU, nn.Softplus, nn.Sigmoid, nn.LeakyReLU, nn.Mish, nn.SELU)
    layers = [layer for kind in kinds for layer in (nn.Linear(2, 2), kind())]
    return nn.Sequential(*layers, nn.ReLU(inplace=True), nn.Linear(2, 1))


def with_norms():
    net = nn.Sequential(
        *(nn.utils.weight_norm(nn.Linear(2, 5)), nn.LayerNorm(5), nn.PReLU(), nn.Dropout()),
        *(nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 1)),
    )
    net(torch.rand(9, 2))
    return net


def check_import(network, module, tolerance):
    """At another number of rows than the export's, with two orders of derivatives."""
    g, p = jf.Graph(), points(7)
    x = g.input("p", ("N", 2))
    u = network(x)
    g.output(u=u, u_x=jf.d(u, x[:, :1]), u_xx=jf.d(u, x[:, :1], x[:, :1]))
    results = jf.Program(g, "interpreter", dtype="f64")(p=p)
    expected = module.double()(p)
    for name in ("u", "u_x", "u_xx"):
        close(results[name], expected.detach(), tolerance)
        expected = slope(expected, p)[:, :1]
    return g


MODULES = [small_net, FourierResidual, Shuffling, with_activations, with_norms]


@pytest.mark.parametrize("make", MODULES)
def test_a_module_comes_in_with_its_weights(make):
    module = make().double().eval()
    g = check_import(jf.from_torch(module), module, 1e-9)
    assert len(g.params) == len(list(module.parameters()))


def exported(module, path, **options):
    torch.onnx.export(module.float().eval(), (torch.rand(3, 2),), str(path), **options)
    return path


@pytest.mark.parametrize("make", MODULES)
@pytest.mark.parametrize("options", [{}, {"input_names": ["p"], "dynamic_axes": {"p": [0]}}])
def test_an_onnx_export_comes_in_with_its_weights(make, options, tmp_path):
    module = make()
    check_import(jf.from_onnx(exported(module, tmp_path / "net.onnx", **options)), module, 1e-4)


def test_imported_weights_are_trained_or_frozen(tmp_path):
    g, module = jf.Graph(), small_net()
    x = g.input("x", ("N", 2))
    teacher, student = (
        jf.from_torch(module),
        jf.from_onnx(exported(small_net(), tmp_path / "n.onnx")),
    )
    g.freeze(teacher)
    g.minimize(jf.mean((student(x) - teacher(x)) ** 2))
    program = jf.Program(g, "interpreter")
    program["x"] = points()
    losses = program.train(jf.adam(steps=100, lr=0.02), progress=False)["loss"]
    assert losses[-1] < 0.02 * losses[0]
    np.testing.assert_array_equal(program["net_0_weight"], module[0].weight.detach().float())


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, p):
        return self.function(p)


def change_a_view(p):
    h = 2 * p
    h[:, 0].mul_(2)
    return h


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (nn.Sequential(nn.Conv1d(1, 1, 1)), "conv1d"),
        (Calling(lambda p: p.sort()), "sort"),
        (Calling(lambda p: p if p.sum() > 0 else -p), "a branch"),
        (Calling(lambda p: p.to(torch.int64)), "torch.int64"),
        (Calling(change_a_view), "in place"),
        (nn.Dropout(), r"dropout while it trains; call the module's eval\(\)"),
        (nn.BatchNorm1d(2), "batch_norm while it trains"),
    ],
)
def test_what_a_module_cannot_bring_is_refused_by_name(module, cause):
    with pytest.raises(jf.UnsupportedError, match=f"{__file__}.*{cause}"):
        jf.from_torch(module)(jf.Graph().input("p", ("N", 2)))


def test_what_a_file_cannot_bring_is_refused_by_name(tmp_path):
    path = exported(
        Calling(lambda p: functional.conv1d(p[:, None], torch.ones(1, 1, 2))), tmp_path / "c.onnx"
    )
    with pytest.raises(
        jf.UnsupportedError, match=r"c\.onnx uses operators that jetfuse lacks: Conv"
    ):
        jf.from_onnx(path)
    whole = exported(small_net(), path).read_bytes()
    with pytest.raises(jf.ShapeError, match=rf"{__file__}:.*takes \[3, 2\]"):
        jf.from_onnx(onnx.load(str(path)))(jf.Graph().input("p", ("N", 3)))
    for damaged in (whole[: len(whole) // 2], b"", b"x,y\n1,2\n"):
        path.write_bytes(damaged)
        with pytest.raises(jf.ParseError, match=r"c\.onnx is no whole ONNX model"):
            jf.from_onnx(path)
    with pytest.raises(jf.FileError, match="absent"):
        jf.from_onnx(tmp_path / "absent.onnx")
