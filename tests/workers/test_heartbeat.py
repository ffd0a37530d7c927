import os

from workers.supervisor.heartbeat import Heartbeat


def test_only_a_worker_with_a_task_in_hand_can_be_stuck(tmp_path):
    heartbeat = Heartbeat(tmp_path / "worker")
    with heartbeat.working():
        assert not heartbeat.stuck
        os.utime(heartbeat.path, (0, 0))
        assert heartbeat.stuck
    assert not heartbeat.stuck
