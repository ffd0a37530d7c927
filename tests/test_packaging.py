import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_demo_runs_from_a_wheel_in_a_folder_with_a_strangers_modules(tmp_path):
    site, folder = tmp_path / "site", tmp_path / "folder"
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([*uv, "pip", "install", "--no-deps", "--target", site, wheel], check=True)
    folder.mkdir()
    for name in ("tasks.py", "models.py"):
        (folder / name).write_text("raise SystemExit('the stranger was imported')")
    # -S skips the editable install's path file, so that the checkout cannot fill a gap in the wheel.
    paths = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    done = subprocess.run(
        [sys.executable, "-S", site / "bin/patsift", "demo"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": paths},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "before" in done.stdout
    assert len(list(folder.iterdir())) == 2
