import subprocess

import pytest

from .agent import Agent
from .hosts import Claude, Codex, Gemini
from .model import Model


@pytest.fixture
def project(tmp_path):
    project = tmp_path.resolve() / "project"
    (project / "src").mkdir(parents=True)
    (project / "src/app.py").write_text("print('one')\n")
    (project / "notes.txt").write_text("mine\n")
    author = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for words in (["init", "-q", "-b", "main"], ["add", "-A"], [*author, "commit", "-q", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=project, check=True)
    return project


@pytest.fixture
def home(project):
    project.with_name("home").mkdir()
    return project.with_name("home")


@pytest.fixture
def agent(home, project):
    return Agent(home, project)


@pytest.fixture
def model():
    model = Model()
    yield model
    model.close()


@pytest.fixture(params=[Claude, Codex, Gemini], ids=lambda kind: kind.name)
def host(request, home, project, model):
    return request.param(home, project, model)
