"""The benchmark's command, on the CPU backend and on rows that no timing can fail."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from harness.daemon import BINARY

BENCH = Path(__file__).parents[1] / "bench"

# Runs `add` beside a rival that raises and one that is wrong.
BROKEN_RIVALS = """
import references, run

def rival(_, baseline, formula, inputs):
    u, v = inputs
    return {"PyTorch": lambda: u + v, "CuPy": lambda: 1 / 0, "textbook": lambda: u}[baseline.value]

references.HostLibrary.rival = rival
references.HostLibrary.rival_name = references.DeviceLibrary.rival_name
raise SystemExit(run.main())
"""


def bench(*arguments, program=("run.py",)):
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.run(command, cwd=BENCH, capture_output=True, text=True)


def measure(folder, rows, **options):
    files = "--json", folder / "figures.json", "--chart", folder / "chart.svg"
    run = bench("--binary", BINARY.resolve(), "--backend", "cpu", "--only", rows, *files, **options)
    return run, json.loads((folder / "figures.json").read_text())


def test_saved_figures_give_the_same_tables_and_chart(tmp_path):
    run, figures = measure(tmp_path, "matmul-small,classic-pi")
    assert run.returncode == 0, run.stderr
    assert [row["verdict"] for row in figures["rows"]] == ["ok", "ok"]
    assert "one CPU core" in run.stdout
    assert "matmul, 1024²" in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()

    again = bench("--redraw", tmp_path / "figures.json", "--chart", tmp_path / "again.svg")
    assert (again.returncode, again.stdout) == (0, run.stdout)
    assert (tmp_path / "again.svg").read_bytes() == (tmp_path / "chart.svg").read_bytes()


def test_a_broken_rival_fails_the_row_and_leaves_its_other_figures(tmp_path):
    run, figures = measure(tmp_path, "add", program=("-c", BROKEN_RIVALS))
    (row,) = figures["rows"]
    assert (run.returncode, row["verdict"]) == (1, "ERROR")
    assert "CuPy: ZeroDivisionError" in row["problem"]
    assert "textbook's relative error" in row["problem"]
    assert set(row["rivals_ms"]) == {"PyTorch", "textbook"}
    assert row["ratio"] == row["rivals_ms"]["PyTorch"] / row["ms"]


def test_redrawing_refuses_other_json(tmp_path):
    (tmp_path / "other.json").write_text('{"rows": [{"colour": 1}]}')
    run = bench("--redraw", tmp_path / "other.json")
    assert run.returncode == 1
    assert "does not hold a benchmark's figures" in run.stderr
