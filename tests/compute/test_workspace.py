from svtool.pipeline.options import Training
from svtool.pipeline.workspace import workspace
from tests.support import write


def test_the_scratch_of_a_killed_run_is_gone_before_the_next_one_starts(tmp_path):
    with workspace(tmp_path / "model.h5", Training(), []) as work:
        scratch = work.scratch("speech", 0)
    write(scratch, "left behind")
    with workspace(tmp_path / "model.h5", Training(), []) as work:
        assert work.scratch("speech", 0) == scratch and not scratch.exists()
