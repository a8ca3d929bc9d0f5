"""What each kind of token may do: a classic one by its scopes, a fine-grained one and an App by permissions."""

from tests.loopback.github.model import ApiError

_SCOPES = {"notifications": {"repo", "notifications"}, "members": {"read:org", "write:org", "admin:org"}}
_NEVER_FINE_GRAINED = ("checks", "notifications")  # its settings have no such permission


class Grants:
    token, fine_grained_token = "ghp_loopback0123456789", "github_pat_loopback0123456789"

    def __init__(self):
        super().__init__()
        self.scopes = ["repo", "read:org"]  # of `token`
        self.token_permissions = dict.fromkeys(("issues", "pull_requests", "contents"), "write")
        self.token_permissions |= dict.fromkeys(("statuses", "actions", "members"), "read")
        self.app_permissions = self.token_permissions | {"checks": "read"}

    def authorize(self, token, route, parameters):
        repo, level = parameters.get("repo"), "read" if route.method == "GET" else "write"
        if repo and not repo.private and level == "read":
            return
        if token == self.token:
            self._by_scopes(route, repo)
        elif route.needs != "metadata":
            self._by_permissions(token, _accepted(route, parameters), level)

    def _by_scopes(self, route, repo):
        if repo and not {"repo", "repo" if repo.private else "public_repo"} & {*self.scopes}:
            raise ApiError(404, "Not Found")
        if route.needs in _SCOPES and not _SCOPES[route.needs] & {*self.scopes}:
            raise ApiError(403, "The token lacks a scope")

    def _by_permissions(self, token, accepted, level):
        holder, granted = "integration", self.app_permissions
        if token == self.fine_grained_token:
            holder = "personal access token"
            granted = {
                name: it for name, it in self.token_permissions.items() if name not in _NEVER_FINE_GRAINED
            }
        if not any(granted.get(name) in (level, "write") for name in accepted):
            wanted = "; ".join(f"{name}={level}" for name in accepted)
            raise ApiError(
                403, f"Resource not accessible by {holder}", {"X-Accepted-GitHub-Permissions": wanted}
            )


def _accepted(route, parameters):
    """The routes of issues serve pull requests too, under the permission for those."""
    if route.needs != "issues":
        return [route.needs]
    issue = parameters["repo"].issues.get(int(parameters.get("number", 0)))
    return ["issues", "pull_requests"] if issue is None else ["pull_requests" if issue.branch else "issues"]
