import csv

import numpy as np

from boltseye.lab import plots
from boltseye.lab.intervals import Estimate
from boltseye.lab.report import Report, Section, Table, write_csv

HOSTILE = r"<script>螺丝 $a_{b$ & 5% | \x"


def test_users_text_stays_text(tmp_path):
    table = Table([HOSTILE, "b"], [[HOSTILE, Estimate(0.5, 0.25, 0.75)]])
    figure = plots.effects(HOSTILE, [HOSTILE], {HOSTILE: {"": [Estimate(1.0)]}})
    report = Report(
        HOSTILE, [HOSTILE], [HOSTILE], [Section("a", HOSTILE, HOSTILE, table, figure)], {"a": HOSTILE}
    )
    page = report.write(tmp_path).read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;螺丝" in page
    assert (tmp_path / "figures/a.pdf").read_bytes().startswith(b"%PDF")
    row = r"\textless{}script\textgreater{}螺丝 \$a\_\{b\$ \& 5\% \textbar{} \textbackslash{}x & 0.500 "
    assert row + r"{\scriptsize (0.250, 0.750)} \\" in (tmp_path / "tables/a.tex").read_text(encoding="utf-8")
    assert table.markdown().splitlines()[2] == r"| \<script>螺丝 $a_{b$ & 5% \| \\x | 0.500 (0.250, 0.750) |"


def test_a_spreadsheet_gets_no_formulas(tmp_path):
    write_csv(tmp_path / "a.csv", ["=1+1"], [["@A1", "-2+3", "-0.5", -1.5, float("nan"), "螺丝"]])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=1+1"], ["'@A1", "'-2+3", "-0.5", "-1.5", "", "螺丝"]]


def test_numbers_lie_in_order_at_their_values_and_error_bars_side_by_side():
    estimates = [Estimate(value, 0, 1) for value in (0.2, 0.1, 0.3)]
    figure = plots.effects.__wrapped__("gap_mm", ["11", "10", "50"], {"F1": {"a": estimates, "b": estimates}})
    (axes,) = figure.axes
    lines = [bars.lines[0] for bars in axes.containers]
    assert lines[0].get_xydata().tolist() == [[10, 0.1], [11, 0.2], [50, 0.3]]
    assert axes.get_xlabel() == "gap (mm)"
    assert np.ptp([line.get_transform().transform((10, 0.1))[0] for line in lines]) > 4
