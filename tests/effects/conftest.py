import pytest
from running.conftest import site

from .project import Project

__all__ = ["site"]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path.resolve() / "project")
    yield project
    project.close()


@pytest.fixture
def repository(project):
    project.repository()
    return project
