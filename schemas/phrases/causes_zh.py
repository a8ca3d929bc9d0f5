"""Why a service refused, or a setting cannot work, in Chinese."""

_DISCORD = {
    "discord_bad_token": "Discord 拒绝了机器人的令牌；请到 {portal} 的 Bot 页点 Reset Token，把新令牌填入 {key}.token。",
    "discord_channel_gone": "Discord 频道 {place} 已不存在；请到别处再问。",
    "discord_cannot_see": "机器人看不到 {place}；请在那里授予它“查看频道”权限。",
    "discord_lacks_permission": "机器人在 {place} 缺少权限；请在那里授予它“{needs}”。",
    "discord_too_large": "文件超过了 {place} 的 Discord 上传限制；请发一个小一些的。",
    "discord_forum": "{place} 是论坛，不能直接发消息；请到其中的帖子里问。",
    "discord_cannot_dm": "对方不接收机器人的私信；可以在该服务器的隐私设置里允许私信。",
    "discord_locked": "子区 {place} 已锁定；请解锁，或授予机器人“管理子区”权限。",
    "discord_too_many_threads": "服务器的活跃子区太多，无法再在 {place} 新建；请先归档一些。",
    "discord_automod": "服务器的 AutoMod 拦下了发往 {place} 的消息；请让机器人的身份组豁免那条规则。",
    "discord_limiting": "Discord 正在限制写入（代码 {code}）。",
    "discord_refused": "Discord 拒绝了在 {place} 的请求：{said}（代码 {code}）。",
}

_SLACK = {
    "slack_bad_token": "Slack 不接受这个令牌；请把 {key} 设为 {token} {said}。",
    "slack_missing_scope": "Slack 应用缺少 {needed}；请添加该权限，并重新安装应用 {said}。",
    "slack_not_in_channel": "机器人不在 {channel} 里；请在那里使用 /invite {said}。",
    "slack_archived": "{channel} 已归档；请取消归档 {said}。",
    "slack_deleted": "Slack 上的这条内容已被删除 {said}。",
    "slack_no_thread": "Slack 上的这条消息不能有消息列 {said}。",
    "slack_already_reacted": "Slack 上已经有这个表情回应 {said}。",
    "slack_formatting": "Slack 无法显示这种格式 {said}。",
    "slack_restricted": "机器人无权在 {channel} 发言；请联系频道管理员 {said}。",
    "slack_no_group": "Slack 里没有这个用户组；请从用户组的菜单复制它的 ID {said}。",
    "slack_refused": "Slack 拒绝了请求 {said}。",
}

_FEISHU = {
    "feishu_recalled": "飞书里的这条消息已撤回，或机器人看不到它 {said}。",
    "feishu_not_in_chat": "机器人不在那个飞书会话里；请把它加进去 {said}。",
    "feishu_no_topics": "飞书不允许在那里创建话题 {said}。",
    "feishu_malformed": "飞书不接受这样的请求 {said}。",
    "feishu_no_bot": "飞书应用没有机器人；请添加机器人能力并发布版本 {said}。",
    "feishu_not_available": "对方不在飞书应用的可用范围内；请扩大可用范围 {said}。",
    "feishu_muted": "机器人在那个飞书群里被禁言；请联系群主 {said}。",
    "feishu_missing_scope": "飞书应用缺少权限；请添加后发布版本 {said}。",
    "feishu_filtered": "飞书的内容审查没有通过，邮箱地址之类也可能触发 {said}。",
    "feishu_quota": "飞书的每月调用额度由租户的所有应用共用，现已用完；请升级套餐，或等到下月一日 {said}。",
    "feishu_refused": "飞书拒绝了请求 {said}。",
}

_GITHUB = {
    "github_bad_credentials": "GitHub 不接受这些凭据；请更正 {key} 下的 {keys}。",
    "github_silent": "GitHub 没有响应（{said}）。",
    "github_failing": "GitHub 返回了 {status}。",
    "github_limiting": "已达到 GitHub 的速率限制。",
    "github_missing": "GitHub 在 {what} 找不到任何内容；请确认它存在，且 {key} 有权查看。私有仓库需要经典令牌的 repo 权限，或对该仓库的授权。",
    "github_refused": "GitHub 以 {status} 拒绝了 {what}（{said}）。",
    "github_lacks_permission": "GitHub 以 {status} 拒绝了 {what}（{said}）；请授予令牌或应用 {needs} 权限。",
    "github_forbidden": "GitHub 以 {status} 拒绝了 {what}（{said}）；请对照 docs/how-to/github.md 检查权限。",
    "github_too_long": "内容超过了评论的长度上限，而 GitHub 不接收文件；请把它推送到分支。",
    "github_no_files": "GitHub 不接收文件；请把 {file} 推送到分支。",
    "github_thread_deleted": "{ref} 的那条评审讨论已被删除。",
}

_SETTINGS = {
    "caution_no_assessor": "没有配置 policy.assessor 来研判消息，所以规则 {rules} 不会匹配任何内容。请配置一个。",
    "caution_not_an_id": "{key} 里的“{entry}”匹配不到任何人，因为这个名单只认 ID，不认名字。面板里每条消息的“原因”页都有发送者的 ID。",
    "gate_unlisted_bound": "发送者不在名单上，所以在这个已绑定的线程里只是访客。要让对方指挥智能体，请把 {id} 加入 {key}.allowFrom。",
    "why_command_listed": "发送者在名单上，可以下命令。",
    "unbound_unfocus": "{ticket} 已于 {at} 与这个线程解绑，所以在这里说话需要点名。`/focus {ticket}` 可以重新绑定。",
    "unbound_expired": "{ticket} 与这个线程的绑定已于 {at} 到期，所以在这里说话需要点名。`/focus {ticket}` 可以重新绑定。",
    "unbound_stopped": "{ticket} 已停止，并于 {at} 与这个线程解绑。请点名智能体重新提出。",
}

PHRASES = _DISCORD | _SLACK | _FEISHU | _GITHUB | _SETTINGS

PERMISSIONS = {
    "Add Reactions and Read Message History": "添加反应、阅读消息历史记录",
    "Create Posts": "创建帖子",
    "Create Public Threads": "创建公共子区",
    "Read Message History": "阅读消息历史记录",
    "Send Messages": "发送消息",
    "Send Messages and Attach Files": "发送消息、添加附件",
    "Send Messages in Threads": "在子区内发送消息",
    "Send Messages in Threads and Attach Files": "在子区内发送消息、添加附件",
    "View Channel": "查看频道",
    "View Channel and Read Message History": "查看频道、阅读消息历史记录",
}
