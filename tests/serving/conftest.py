import pytest
from harness import Remote, Server


@pytest.fixture
def serve(tmp_path):
    """Starts a server with the given policy."""
    servers = []

    def start(policy=None, *arguments):
        servers.append(Server(tmp_path, policy or {}, arguments=arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def browser():
    browser = Remote.browser()
    yield browser
    browser.process.communicate(timeout=60)


@pytest.fixture
def page(browser):
    """A page that must end without an error in its scripts or a breach of its content policy."""
    page = browser.newPage()
    page.addInitScript(
        """window.faults = [];
        addEventListener("error", (event) => faults.push(event.message));
        addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
        addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));"""
    )
    yield page
    faults = page.evaluate("window.faults ?? []")
    page.close()
    assert faults == []
