"""local/setup.sh and path.sh, in a checkout of one tiny package, and the wheel."""

import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]


def make_wheel(folder, name, version):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"VERSION = '{version}'")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Its `chime5` prints the version of its one dependency. pip sees only the folder `wheels`."""
    folder = tmp_path / 'it\'s "é" $HOME'
    shutil.copytree(ROOT / "local", folder / "local")
    for name in ("path.sh", ".python-version"):
        shutil.copy(ROOT / name, folder)
    (folder / "steps_py/cli").mkdir(parents=True)
    (folder / "steps_py/cli/main.py").write_text("import torch\ndef main(): print(torch.VERSION)")
    (folder / "steps_py/core").mkdir()
    (folder / "steps_py/core/tools.py").write_text("def bin_folders(): return []")
    (folder / "requirements.txt").write_text("torch==1\n")
    for version in "12":
        make_wheel(tmp_path / "wheels", "torch", version)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "empty").as_uri())
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.delenv("CHIME5_TORCH_INDEX", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return folder


def start(checkout):
    script = 'set -euo pipefail; . "$0/local/setup.sh"; . "$0/path.sh"; chime5'
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(["bash", "-c", script, checkout], cwd=checkout.parent, **pipes)


def test_set_up_happens_once_and_again_when_requirements_change(checkout):
    together = [process.communicate() for process in (start(checkout), start(checkout))]
    assert [printed for printed, _ in together] == ["1\n", "1\n"]
    assert sum(said.count("installing") for _, said in together) == 1

    checkout = checkout.rename(checkout.with_name("moved"))
    assert start(checkout).communicate() == ("1\n", "")

    (checkout / "requirements.txt").write_text("torch==1\nabsent==1\n")
    printed, said = start(checkout).communicate()
    assert not printed and "pip could not install" in said

    # As a kill in the middle of the upgrade would leave it: metadata in place, code not yet.
    (checkout / "requirements.txt").write_text("torch==2\n")
    (info,) = checkout.glob(".venv/lib/*/site-packages/torch-1.dist-info")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: torch\nVersion: 2\n")
    (info / "INSTALLER").unlink()
    info.rename(info.with_name("torch-2.dist-info"))
    assert start(checkout).communicate()[0] == "2\n"


@pytest.mark.skipif(sys.platform != "linux" or shutil.which("nvidia-smi"), reason="for Linux without a GPU")
def test_torch_comes_from_the_cpu_index(checkout, tmp_path, monkeypatch):
    make_wheel(tmp_path / "index/torch", "torch", "1+cpu")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("CHIME5_TORCH_INDEX", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert start(checkout).communicate()[0] == "1+cpu\n"
        finally:
            server.shutdown()


def test_a_system_without_the_pinned_torch_gets_another_or_one_clear_line(checkout, tmp_path):
    (checkout / "requirements.txt").write_text("torch==3\n")
    wheels = (tmp_path / "wheels").rename(tmp_path / "hidden")
    printed, said = start(checkout).communicate()
    assert not printed and said.splitlines()[1:] == [said.splitlines()[-1]]
    assert "pip finds no PyTorch for Python 3." in said and "$PYTHON" in said

    wheels.rename(tmp_path / "wheels")
    printed, said = start(checkout).communicate()
    assert printed == "2\n" and "taking the newest packages" in said


def test_too_old_a_python_is_refused(checkout, monkeypatch):
    monkeypatch.setenv("PYTHON", "false")
    (line,) = start(checkout).communicate()[1].splitlines()
    assert "Python 3.14 is needed" in line


def test_an_environment_of_an_older_python_is_made_anew(checkout):
    older = checkout / ".venv/bin/python"
    older.parent.mkdir(parents=True)
    older.write_text("#!/bin/sh\nexit 1\n")
    older.chmod(0o755)
    assert start(checkout).communicate()[0] == "1\n"


def test_the_pins_satisfy_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extra, more in {"": [], **project["optional-dependencies"]}.items():
        files = ["requirements.txt", *ROOT.glob(f"local/requirements/{extra}.txt")]
        pins = dict(
            word.split("==") for file in files for word in (ROOT / file).read_text().split() if "==" in word
        )
        for wanted in map(Requirement, project["dependencies"] + more):
            assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_wheel_carries_the_recipe(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)  # through the sdist, as from a clean checkout
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    share = site / "steps_py/share"
    wanted = [*ROOT.glob("conf/*"), *ROOT.glob("local/*.sh"), ROOT / "egs/chime5/published.yaml"]
    assert all((share / path.relative_to(ROOT)).is_file() for path in wanted)
    assert (site / "steps_py/report/templates/page.html").is_file()

    command = [tmp_path / "env/bin/chime5", "run", "--stage=8", "--frontends=raw"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1 and run.stderr.startswith("error: ") and "stage" in run.stderr
    assert not (share / ".venv").exists()
