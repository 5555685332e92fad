from pathlib import Path

import pytest

WALK = "x;y;move;gain;next_x;next_y\n" + "0;0;up;-0,5;0;1\n0;1;up;3;0;2\n" * 2
FIT = "fit walk.csv --state x,y --action move --reward gain --gamma 1"


def test_from_a_log_to_a_policy(command):
    Path("walk.csv").write_text(WALK)
    asked = command(FIT)
    assert (asked.status, "--terminal" in asked.err) == (2, True)
    assert command(f"{FIT} --terminal 0,2 --save walk.npz --json").json["value"] == pytest.approx(2.5)
    first = command("export walk.npz --json").json["policy"][0]
    assert (first["state"], first["action"]) == ([0, 0], "up")


@pytest.mark.parametrize("line", [f"{FIT} --save walk.csv", "export walk.csv walk.csv"])
def test_an_input_is_never_overwritten(command, line):
    Path("walk.csv").write_text(WALK)
    assert "would overwrite" in command(line).err
    assert Path("walk.csv").read_text() == WALK
