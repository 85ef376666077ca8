"""Kernels that the cache drops while they are queued, planned or captured."""

from support import needs_cuda, run_python


def test_dropped_kernels_are_compiled_again(gpu):
    run_python(
        f"""
        import torch, tkops
        tk = torch.ops.tk
        x = torch.arange(5000.0)
        there = x.to("{gpu}")
        for turn in range(2):
            before = tkops._C.kernel_count(there.device)
            results = [tk.neg(there), tk.abs(there), tk.sgn(there), tk.maximum(there, there)]
            assert tkops._C.kernel_count(there.device) == before + 4
            for got, want in zip(results, [-x, x, x.sgn(), x]):
                assert got.cpu().equal(want)
        """,
        TK_CACHE_KERNELS="2",
    )


@needs_cuda
def test_a_graph_outlives_the_cache():
    run_python(
        """
        import torch, tkops
        tk = torch.ops.tk
        x = torch.rand(5000, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = tk.neg(tk.mul(x, x))
        for operator in (tk.abs, tk.sgn, tk.exp, tk.log):
            operator(x)
            torch.cuda.synchronize()
        x.uniform_()
        graph.replay()
        assert y.equal(-(x * x))
        """,
        TK_CACHE_KERNELS="1",
    )
