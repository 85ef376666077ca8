"""What each of two processes runs for test_dtensor_and_data_parallel_training."""

import torch
from torch import distributed
from torch.distributed.tensor import DeviceMesh, DTensor, Replicate, Shard, distribute_tensor

import tkops

tk = tkops.ops


class Model(torch.nn.Module):
    def __init__(self, ops):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.linspace(-1, 1, 6))
        self.ops = ops

    def forward(self, x):
        return self.ops.mean(
            self.ops.pow(self.ops.clamp(self.ops.mul(x, self.weight), -0.5, 0.5), 2), [0, 1]
        )


def run(rank, address):
    distributed.init_process_group("gloo", init_method=address, rank=rank, world_size=2)
    torch.manual_seed(0)
    x, bias = torch.randn(8, 6), torch.randn(6)

    mesh = DeviceMesh("cpu", [0, 1])
    sharded = distribute_tensor(x, mesh, [Shard(0)]).requires_grad_()
    result = tk.clamp(tk.add(sharded, distribute_tensor(bias, mesh, [Replicate()])), 0.0, 1.0)
    assert isinstance(result, DTensor)
    assert result.placements == (Shard(0),)
    torch.testing.assert_close(tk.mean(result, [0]).full_tensor(), (x + bias).clamp(0, 1).mean(0))
    result.sum().backward()
    torch.testing.assert_close(sharded.grad.full_tensor(), ((x + bias - 0.5).abs() < 0.5).float())

    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        ours, theirs = torch.nn.parallel.DistributedDataParallel(Model(tk).to(device)), Model(torch)
        for model, batch in ((ours, x.chunk(2)[rank].to(device)), (theirs, x)):
            optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
            for _ in range(3):
                optimizer.zero_grad()
                model(batch).backward()
                optimizer.step()
        torch.testing.assert_close(ours.module.weight.cpu(), theirs.weight)
    distributed.destroy_process_group()
    print("passed")
