"""Kernels that the cache drops while they are queued, planned or captured."""

from support import needs_cuda, needs_vulkan, run_python, with_test_layer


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


@needs_vulkan
def test_shaders_are_kept_on_disk_for_devices_of_the_same_features(tmp_path):
    def files_after_a_run(**environment):
        run_python(
            """
            import torch, tkops
            assert torch.ones(3).to("vulkan").neg().tolist() == [-1] * 3
            """,
            TK_CACHE_DIR=str(tmp_path),
            **environment,
        )
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    first = files_after_a_run()
    assert first
    assert files_after_a_run() == first  # none was written again
    assert files_after_a_run(**with_test_layer(minimal=1)).keys() > first.keys()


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
