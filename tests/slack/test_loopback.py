"""The loopback Slack is as harsh as Slack, seen through slack_sdk alone."""

import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient


@pytest.fixture
def web(slack):
    client = AsyncWebClient(slack.bot_token, slack.url + "/api", retry_handlers=[])
    client.proxy = None
    return client


async def refusal(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response


async def test_it_checks_token_kinds_scopes_and_membership(slack, web):
    opening = web.apps_connections_open(app_token=slack.bot_token)
    assert (await refusal(opening))["error"] == "not_allowed_token_type"
    assert (await refusal(web.auth_test(token="xoxb-wrong")))["error"] == "invalid_auth"
    for kind, error in (("channel", "not_in_channel"), ("group", "channel_not_found")):
        elsewhere = slack.add_channel("elsewhere", members=[slack.alice], type=kind)
        assert (await refusal(web.chat_postMessage(channel=elsewhere.id, text="hi")))["error"] == error
    slack.missing_scopes.add("channels:history")
    assert (await refusal(web.conversations_history(channel=slack.general.id)))[
        "needed"
    ] == "channels:history"


async def test_history_is_paged_newest_first_and_leaves_out_replies(slack, web):
    slack.page_size = 2
    roots = [slack.post(slack.alice, slack.general, text) for text in "abcd"]
    slack.post(slack.bob, roots[0], "a reply")

    pages = await web.conversations_history(channel=slack.general.id, oldest=roots[0].ts)

    assert [[it["text"] for it in page["messages"]] async for page in pages] == [["d", "c"], ["b"]]


async def test_a_tier_runs_out_and_refills(slack, web):
    group = slack.add_group("oncall", slack.alice)
    for _ in range(20):
        await web.usergroups_users_list(usergroup=group.id)

    refused = await refusal(web.usergroups_users_list(usergroup=group.id))

    assert refused.status_code == 429
    slack.advance(int(refused.headers["Retry-After"]))
    assert (await web.usergroups_users_list(usergroup=group.id))["users"] == [slack.alice.id]


async def test_envelopes_come_again_until_acknowledged_even_after_a_refresh(slack, web):
    slack.acknowledge_seconds, slack.retry_seconds, seen = 0.02, (0, 60), []
    client = SocketModeClient(slack.app_token, web_client=web)
    client.proxy = None

    async def listen(client, request):
        seen.append((request.payload["event"]["type"], request.retry_attempt))
        if request.retry_attempt == 2:
            await client.send_socket_mode_response({"envelope_id": request.envelope_id})

    client.socket_mode_request_listeners.append(listen)
    await client.connect()
    try:
        await slack.connected()
        slack.mention(slack.alice, slack.general, "hello")
        await slack.until(lambda: len(seen) == 4)
        slack.refresh()
        await slack.connected()
        slack.redeliver()
        await slack.acknowledged()
    finally:
        await client.close()

    assert sorted(seen) == [(kind, attempt) for kind in ("app_mention", "message") for attempt in range(3)]
