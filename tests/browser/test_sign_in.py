import sys

import pytest
from playwright.sync_api import expect

from tests.browser.driver import Server, free_port, next_case, on_case, review

SETTINGS = """
[auth]
redirect_uri = "http://localhost:{port}/oauth2callback"
cookie_secret = "only for this test, and long enough to sign with"
client_id = "litmus"
client_secret = "secret"
server_metadata_url = "{provider}/.well-known/openid-configuration"

[roles]
viewer = ["*@lab.example"]
reviewer = ["reviewer@lab.example"]
adjudicator = ["lead@lab.example"]
"""


@pytest.fixture
def sign_in(demo_copy, serve, new_page, tmp_path):
    command = [sys.executable, "-m", "oidc_provider_mock", "--port={port}"]
    provider, port = Server("", tmp_path / "provider.log", command=command).start(), free_port()
    (tmp_path / "auth.toml").write_text(SETTINGS.format(port=port, provider=provider.url))
    server = serve(demo_copy.path, f"--auth={tmp_path / 'auth.toml'}", port=port)

    def as_person(email, path):
        page = new_page()
        # The provider's own page asks for a stylesheet from elsewhere.
        page.route(lambda url: not url.startswith("http://localhost:"), lambda route: route.abort())
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
        assert "bluffing-agent" not in page.content()
        page.get_by_role("button", name="Sign in").click()
        page.locator('input[name="sub"]').first.fill(email)
        page.get_by_role("button", name="Authorize").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        page.goto(f"{server.url}/{path}")
        return page

    yield as_person
    provider.stop()


def test_people_sign_in_and_get_what_their_role_allows(sign_in, demo_copy, exported):
    stranger = sign_in("someone@elsewhere.example", "")
    expect(stranger.get_by_role("alert")).to_contain_text("has no role")
    assert "bluffing-agent" not in stranger.content()

    viewer = sign_in("guest@lab.example", "case")
    expect(viewer.get_by_text("you have the viewer role")).to_be_visible()
    expect(viewer.get_by_label("Rationale")).to_have_count(0)

    reviewer = sign_in("reviewer@lab.example", "case")
    first = on_case(reviewer)
    expect(reviewer.get_by_label("Your name")).to_have_count(0)
    review(reviewer, None, "2", "Signed, this time.")
    next_case(reviewer, first)
    (decision,) = exported(demo_copy, "decisions")
    assert (decision["reviewer"], decision["signed_in"]) == ("reviewer@lab.example", True)
    reviewer.get_by_role("link", name="Audit").click()
    expect(reviewer.get_by_role("button", name="Freeze")).to_be_disabled()

    lead = sign_in("lead@lab.example", "data")
    lead.get_by_label("Or name a path").fill(str(demo_copy.path.parent))
    lead.get_by_role("button", name="Import", exact=True).click()
    expect(lead.get_by_role("alert")).to_contain_text("This server is shared")
