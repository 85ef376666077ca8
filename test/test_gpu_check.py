"""tools/gpu_check.py, and the page that is made from its results."""

import json
import shlex

import gpu_check
import publish
import pytest
from cases import read_cases
from gpu_stages import PYTHON, Stage, all_stages
from results import Shard
from support import ROOT

SETUP = {
    "commit": "abc1234",
    "torch": "2.11.0",
    "devices": {
        "cuda": {"name": "A Test GPU", "driver": "1.0", "gpu": True},
        "vulkan": {"name": "llvmpipe", "driver": "Mesa", "gpu": False},
    },
}


def result_of(stage, out, usable=("cuda",), seconds=100):
    gpu_check.run(stage, SETUP, usable, out, seconds)
    return json.loads((out / f"{stage.name}.json").read_text())


def test_shards_cover_their_work_once():
    dealt = [item for number in (1, 2, 3) for item in Shard(number, 3).of(range(10))]
    assert sorted(dealt) == list(range(10))
    with pytest.raises(ValueError, match="no shard 4/3"):
        Shard.parse("4/3")


def test_stages_are_chosen_by_their_first_words(capsys):
    assert gpu_check.main(["--list", "suite-1", "calls"]) == 0
    assert capsys.readouterr().out.split() == ["suite-1", "calls-cuda", "calls-vulkan"]
    with pytest.raises(SystemExit):
        gpu_check.main(["--list", "sweet"])


def test_a_crash_keeps_the_rows_before_it(tmp_path):
    code = "import os, results; results.record('t', 'first', {'us': 1.5}); os._exit(3)"
    result = result_of(Stage("x", "cuda", f"{PYTHON} -c {shlex.quote(code)}"), tmp_path)
    assert (result["status"], result["setup"]) == ("failed", SETUP)
    assert result["rows"] == [{"table": "t", "name": "first", "us": 1.5}]


def test_a_stage_is_ended_at_its_limit(tmp_path):
    stage = Stage("x", None, "sleep infinity; true")
    assert result_of(stage, tmp_path, seconds=0.1)["status"] == "timed out"


@pytest.mark.parametrize(
    ("stage", "usable", "reason"),
    [
        (Stage("x", "vulkan", "true"), ["cuda"], "a GPU for vulkan"),
        (Stage("x", None, "true"), [], "a GPU for any device"),
        (Stage("x", "cuda", "true", programs=["no-such-tool"]), ["cuda"], "no-such-tool"),
        (Stage("x", "cuda", "true", modules=["no_such_module"]), ["cuda"], "no_such_module"),
    ],
)
def test_a_stage_that_cannot_run_does_not_pass(stage, usable, reason, tmp_path):
    result = result_of(stage, tmp_path, usable)
    assert (result["status"], result["reason"]) == ("could not run", f"needs {reason}")


def test_the_suites_shards_answer_for_each_test_once(tmp_path):
    (tmp_path / "test_lacking.py").write_text("import no_such_module")
    (tmp_path / "test_some.py").write_text(
        "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test(n): assert n != 7"
    )
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} tools/run_test_shard.py"

    def run(*files, shards=1):
        paths = " ".join(str(tmp_path / file) for file in files)
        stage = Stage("suite", None, f"{command} --rootdir={tmp_path} {paths}")
        return [result_of(shard, tmp_path) for shard in stage.shards(shards)]

    results = run("test_lacking.py", "test_some.py", shards=2)
    assert [result["status"] for result in results].count("failed") == 1
    [totals] = publish.totals(publish.rows_of(results))
    assert {"| passed | 19 |", "| failed | 1 |", "| could not run | 1 |"} < set(totals.splitlines())
    [lacking] = run("test_lacking.py", "test_some.py::test[0]")
    assert lacking["status"] == "incomplete"


def test_the_page_has_a_block_for_each_stage_and_is_up_to_date():
    page = (ROOT / "docs/performance.md").read_text()
    blocks = {(script, device or None) for script, device, _ in publish.BLOCK.findall(page)}
    stages = all_stages(["cuda", "vulkan", "cpu"])
    assert blocks == {(s.script, s.device) for s in stages} - {("devices", None)}
    recorded = publish.read_results(ROOT / "benchmarks/recorded")
    assert publish.rewrite(page, recorded) == page, "run benchmarks/publish.py"


def test_figures_come_only_from_whole_classes_that_passed_on_a_gpu(tmp_path):
    def write(device, number, kinds, status="passed", spare=None):
        times = {"floor": 10.0, "tk": 15.0, "eager": 45.0}
        rows = [
            {"table": "cases", "class": case.kind, "name": case.name} | times
            for case in read_cases()
            if case.kind in kinds and case.name != spare
        ]
        result = {"script": "kernels", "device": device, "number": number, "count": 2}
        result |= {"started": "2027", "setup": SETUP, "status": status, "rows": rows}
        (tmp_path / f"kernels-{device}-{number}.json").write_text(json.dumps(result))

    pytest.importorskip("matplotlib")
    write("cuda", 1, ["dense", "pow"], spare="gem_bf16")
    write("cuda", 2, ["mixed"], status="timed out")
    write("vulkan", 1, ["dense"])
    (tmp_path / "docs").mkdir()
    page = tmp_path / "docs/performance.md"
    page.write_text(
        "<!-- kernels cuda -->\nold\n<!-- end -->\n<!-- kernels vulkan -->\nkept\n<!-- end -->\n"
        "<!-- models cuda -->\n<!-- end -->"
    )
    publish.main([str(tmp_path), "--root", str(tmp_path)])
    lines = page.read_text().splitlines()
    assert lines[1] == (
        "**CUDA:** A Test GPU (driver 1.0), PyTorch 2.11.0, commit abc1234. "
        "Stages: 1 passed, 1 not measured."
    )
    assert "| dense | 14 | 1.50 | 3.00 |" in lines
    assert "| pow | 0 | not measured | not measured |" in lines
    assert "| mixed | 0 | not measured | not measured |" in lines
    assert {"kept", "**CUDA:** not measured."} < set(lines)
    assert "A Test GPU" in page.with_name("kernels.svg").read_text()
