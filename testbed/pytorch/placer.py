"""The placer's network in PyTorch, to time and to check the one in Go. `make bench ARGS="-only drl-pytorch"` runs it."""

import base64
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

WIDTH = 32
Json = dict[str, Any]


class Network(torch.nn.Module):
    def __init__(self, model: Json) -> None:
        super().__init__()
        flat = torch.frombuffer(bytearray(base64.b64decode(model["weights"])), dtype=torch.float32)
        sizes = [(layer["in"] + 1) * layer["out"] for layer in model["layers"]]
        self.layers: dict[str, Any] = {}
        for layer, weights in zip(model["layers"], flat.split(sizes), strict=True):
            rows, dense = weights.view(-1, layer["out"]), torch.nn.Linear(layer["in"], layer["out"])
            dense.weight.data, dense.bias.data = rows[:-1].T.contiguous(), rows[-1].clone()
            self.layers[layer["name"]] = dense
            self.add_module(layer["name"], dense)

    def dense(self, name: str, *inputs: Tensor) -> Tensor:
        return self.layers[name](inputs[0] if len(inputs) == 1 else torch.cat(inputs, -1))

    def encode(self, name: str, nodes: Tensor, means: tuple[Tensor, Tensor]) -> Tensor:
        nodes = self.dense(name, nodes).relu()
        for number in (1, 2):
            nodes = self.dense(f"{name}-{number}", nodes, means[0] @ nodes, means[1] @ nodes).relu()
        return nodes

    def gradient(self) -> Tensor:
        return torch.cat([part for d in self.layers.values() for part in (d.weight.grad.T.flatten(), d.bias.grad)])


def matrix(edges: list[Json], rows: int, columns: int) -> Tensor:
    to, source = (torch.tensor([edge[end] for edge in edges], dtype=torch.long) for end in ("To", "From"))
    weights = torch.tensor([edge["Weight"] for edge in edges], dtype=torch.float32)
    return torch.zeros(rows, columns).index_put_((to, source), weights, accumulate=True)


@dataclass
class Options:
    """Some choices' options, row by row. An owner is a row of the queries, and a choice has one taken option."""

    features: Tensor
    owners: Tensor
    sites: Tensor
    taken: Tensor


class Lesson:
    """A trace as tensors, made before the clock starts."""

    def __init__(self, trace: Json, net: Network) -> None:
        def rows(values: list[float], layer: str) -> Tensor:
            return torch.tensor(values, dtype=torch.float32).view(-1, net.layers[layer].in_features)

        self.components, self.machines = rows(trace["Components"], "tasks"), rows(trace["Machines"], "slots")
        self.advantages, self.curiosity = torch.tensor(trace["Advantages"], dtype=torch.float32), trace["Curiosity"]
        tasks, sites, episodes, steps = len(self.components), len(self.machines), len(self.advantages), trace["Steps"]
        self.near = (matrix(trace["Near"][0], tasks, tasks), matrix(trace["Near"][1], tasks, tasks))
        self.all_tasks, self.all_sites = matrix(trace["AllComponents"], 1, tasks), matrix(trace["AllMachines"], 1, sites)
        in_rack = matrix(trace["FromRack"], sites, sites) @ matrix(trace["ToRack"], sites, sites)
        self.around = (in_rack, self.all_sites.expand(sites, -1))
        self.own = torch.tensor([[edge["From"] for edge in step["Own"]] for step in steps])
        self.upstream = torch.stack([matrix(step["Upstream"], episodes, sites) for step in steps])
        self.features = torch.tensor([step["Features"] for step in steps], dtype=torch.float32).view(len(steps), episodes, -1)
        self.steps = [
            Options(rows(s["Options"], "option"), *(torch.tensor(s[key], dtype=torch.long) for key in ("Episodes", "Sites", "Taken")))
            for s in steps
        ]
        firsts = torch.tensor([0] + [len(s.sites) for s in self.steps]).cumsum(0)
        self.whole = Options(
            torch.cat([s.features for s in self.steps]),
            torch.cat([s.owners + i * episodes for i, s in enumerate(self.steps)]),
            torch.cat([s.sites for s in self.steps]),
            torch.cat([s.taken + firsts[i] for i, s in enumerate(self.steps)]),
        )


def encode(net: Network, lesson: Lesson) -> tuple[Tensor, Tensor, Tensor]:
    tasks, slots = net.encode("tasks", lesson.components, lesson.near), net.encode("slots", lesson.machines, lesson.around)
    wholes = (mean.expand(len(tasks), -1) for mean in (lesson.all_tasks @ tasks, lesson.all_sites @ slots))
    return net.dense("context", tasks, *wholes).relu(), slots, net.dense("key", slots)


def lstm(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    admit, forget, show = gates[:, : 3 * WIDTH].sigmoid().chunk(3, 1)
    cell = forget * cell + admit * gates[:, 3 * WIDTH :].tanh()
    return show * cell.tanh(), cell


def reinforce(net: Network, lesson: Lesson, queries: Tensor, keys: Tensor, options: Options) -> Tensor:
    mixed = net.dense("option", options.features) + queries.index_select(0, options.owners) + keys.index_select(0, options.sites)
    scores = net.dense("score", net.dense("attention", mixed.relu()).relu()).squeeze(1)
    zeros = torch.zeros(len(queries))
    scores = scores - zeros.scatter_reduce(0, options.owners, scores.detach(), "amax", include_self=False)[options.owners]
    log_odds = scores - zeros.index_add(0, options.owners, scores.exp()).index_select(0, options.owners).log()
    advantages = lesson.advantages[options.owners[options.taken] % len(lesson.advantages)]
    return lesson.curiosity * (log_odds.exp() * log_odds).sum() - (advantages * log_odds[options.taken]).sum()


def step_by_step(net: Network, lesson: Lesson) -> Tensor:
    """As training must, since each step's features follow from the choices before it."""
    contexts, slots, keys = encode(net, lesson)
    hidden = cell = torch.zeros(len(lesson.advantages), WIDTH)
    loss = torch.zeros(())
    for own, upstream, features, options in zip(lesson.own, lesson.upstream, lesson.features, lesson.steps, strict=True):
        context = contexts.index_select(0, own)
        hidden, cell = lstm(net.dense("gates", context, upstream @ slots, hidden, features), cell)
        loss = loss + reinforce(net, lesson, net.dense("query", context, hidden, features), keys, options)
    return loss


def at_once(net: Network, lesson: Lesson) -> Tensor:
    """A bound, which leaves out the pass that would have made the choices."""
    contexts, slots, keys = encode(net, lesson)
    context, hiddens = contexts[lesson.own], []
    hidden = cell = torch.zeros(len(lesson.advantages), WIDTH)
    for own, upstream, features in zip(context, lesson.upstream @ slots, lesson.features, strict=True):
        hidden, cell = lstm(net.dense("gates", own, upstream, hidden, features), cell)
        hiddens.append(hidden)
    return reinforce(net, lesson, net.dense("query", context, torch.stack(hiddens), lesson.features).flatten(0, 1), keys, lesson.whole)


def millis_for_step(model: Json, steps: list[list[Lesson]], loss: Callable[[Network, Lesson], Tensor], threads: int) -> float:
    torch.set_num_threads(threads)
    net = Network(model)
    adam, started = torch.optim.Adam(net.parameters(), lr=1e-4, fused=True), time.perf_counter()
    for lessons in steps:
        adam.zero_grad()
        for lesson in lessons:
            loss(net, lesson).backward()
        adam.step()
    return 1000 * (time.perf_counter() - started) / len(steps)


def main() -> None:
    work = json.loads(Path(sys.argv[1]).read_text())
    net, cores = Network(work["Model"]), work["Cores"]
    steps = [[Lesson(trace, net) for trace in traces] for traces in work["Steps"]]
    ways, ours, errors = {"step by step": step_by_step, "all steps at once": at_once}, torch.tensor(work["Gradient"]), []
    for loss in ways.values():
        net.zero_grad()
        loss(net, steps[0][0]).backward()
        errors.append(float((net.gradient() - ours).norm() / ours.norm()))
    # A process on each core would do at best as well as one thread's time over their count.
    millis = {
        name: min(millis_for_step(work["Model"], steps, loss, cores), millis_for_step(work["Model"], steps, loss, 1) / cores)
        for name, loss in ways.items()
    }
    json.dump({"Version": torch.__version__, "Millis": millis, "GradientError": max(errors)}, sys.stdout)


if __name__ == "__main__":
    main()
