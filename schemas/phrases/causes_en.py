"""Why a service refused, or a setting cannot work, in English. The record keeps the key, for any reader's language."""

_DISCORD = {
    "discord_bad_token": "Discord rejected the bot's token: use Reset Token under Bot at {portal}, and put the new one in {key}.token.",
    "discord_channel_gone": "The Discord channel {place} no longer exists; ask again somewhere else.",
    "discord_cannot_see": "The bot cannot see {place}; give it the View Channel permission there.",
    "discord_lacks_permission": "The bot lacks a permission in {place}; give it {needs} there.",
    "discord_too_large": "The file is over Discord's upload limit for {place}; send a smaller one.",
    "discord_forum": "{place} is a forum, which takes no messages; ask in one of its posts.",
    "discord_cannot_dm": "This person does not accept direct messages from the bot; they can allow them for the server.",
    "discord_locked": "The thread {place} is locked; unlock it, or give the bot Manage Threads.",
    "discord_too_many_threads": "The server has too many active threads for another in {place}; archive some.",
    "discord_automod": "The server's AutoMod blocked the post in {place}; exempt the bot's role from that rule.",
    "discord_limiting": "Discord is limiting writes (code {code}).",
    "discord_refused": "Discord refused a request in {place}: {said} (code {code}).",
}

_SLACK = {
    "slack_bad_token": "Slack refused: it does not take the token; set {key} to {token} {said}.",
    "slack_missing_scope": "Slack refused: the app lacks {needed}; add that scope, and reinstall the app {said}.",
    "slack_not_in_channel": "Slack refused: the bot is not in {channel}; use /invite there {said}.",
    "slack_archived": "Slack refused: {channel} is archived; unarchive it {said}.",
    "slack_deleted": "Slack refused: that was deleted {said}.",
    "slack_no_thread": "Slack refused: that message can have no thread {said}.",
    "slack_already_reacted": "Slack refused: it has that reaction {said}.",
    "slack_formatting": "Slack refused: it cannot show that formatting {said}.",
    "slack_restricted": "Slack refused: the bot may not post in {channel}; ask the channel's manager {said}.",
    "slack_no_group": "Slack refused: there is no such user group; copy its id from the group's menu {said}.",
    "slack_refused": "Slack refused {said}.",
}

_FEISHU = {
    "feishu_recalled": "Feishu refused: the message was recalled, or the bot cannot see it {said}.",
    "feishu_not_in_chat": "Feishu refused: the bot is not in that chat; add it there {said}.",
    "feishu_no_topics": "Feishu refused: no topic can be made there {said}.",
    "feishu_malformed": "Feishu refused: it does not accept the request as it is {said}.",
    "feishu_no_bot": "Feishu refused: the app has no bot; add the Bot feature and publish a version {said}.",
    "feishu_not_available": "Feishu refused: the app is not available to that person; widen its availability {said}.",
    "feishu_muted": "Feishu refused: the bot may not speak in that group; ask the group's owner {said}.",
    "feishu_missing_scope": "Feishu refused: the app lacks a scope; add it and publish a version {said}.",
    "feishu_filtered": "Feishu refused: its content filter objects, as it may to an email address {said}.",
    "feishu_quota": "Feishu's monthly quota of calls, which all of the tenant's apps share, is used up; raise the tenant's plan, or wait for the first of the month {said}.",
    "feishu_refused": "Feishu refused {said}.",
}

_GITHUB = {
    "github_bad_credentials": "GitHub does not accept the credentials; correct {keys} under {key}.",
    "github_silent": "GitHub did not answer ({said}).",
    "github_failing": "GitHub answered {status}.",
    "github_limiting": "GitHub's rate limit is reached.",
    "github_missing": "GitHub finds nothing at {what}; check that it exists and that {key} may see it, which in a private repository takes a classic token's scope repo, or a grant of that repository.",
    "github_refused": "GitHub refused {what} with {status} ({said}).",
    "github_lacks_permission": "GitHub refused {what} with {status} ({said}); grant the token or App the permission {needs}.",
    "github_forbidden": "GitHub refused {what} with {status} ({said}); check the permissions in docs/how-to/github.md.",
    "github_too_long": "It is too long for a comment, and GitHub takes no files; push it to the branch.",
    "github_no_files": "GitHub takes no files; push {file} to the branch.",
    "github_thread_deleted": "That review thread of {ref} has been deleted.",
}

_SETTINGS = {
    "caution_no_assessor": "The rule {rules} can match nothing, since there is no policy.assessor to judge messages. Set one.",
    "caution_not_an_id": "“{entry}” in {key} matches nobody, since that list takes ids and not names. Each message's Why in the panel has its sender's id.",
    "gate_unlisted_bound": "The sender is not listed, so in this bound thread they are only a guest. To let them direct the agent, add {id} to {key}.allowFrom.",
    "why_command_listed": "The sender is listed, so may give commands.",
    "unbound_unfocus": "{ticket} was unbound from this thread at {at}, so a message here needs a mention. `/focus {ticket}` binds it again.",
    "unbound_expired": "The binding of {ticket} to this thread ran out at {at}, so a message here needs a mention. `/focus {ticket}` binds it again.",
    "unbound_stopped": "{ticket} was stopped, and unbound from this thread at {at}. Mention the agent to ask afresh.",
}

PHRASES = _DISCORD | _SLACK | _FEISHU | _GITHUB | _SETTINGS
