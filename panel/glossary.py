"""The bilingual glossary: behind the (?) button, and where each term links."""

from typing import get_args

from schemas.decision import Decision, DispositionKind
from schemas.mandate import Strength
from schemas.report import ReportKind

# Each term's Chinese name, and its meaning in both languages.
TERMS = {
    "Agent": ("智能体", "The AI teammate that does the work, as the config names it.", "实际干活的 AI 队友，名字取自配置。"),
    "Source": ("来源", "Where events come from: one account of one kind, such as a Discord bot.", "事件从哪里来：某一类服务的一个账号，比如一个 Discord 机器人。"),
    "Trigger": ("触发", "One thing that happened at a Source, such as a message. It never changes.", "来源上发生的一件事，比如一条消息。记下之后不再改动。"),
    "Thread": ("线程", "The Triggers of one conversation, in order. They are judged one batch at a time.", "同一场对话里先后发生的触发。每次只评估其中一批。"),
    "Correlation": ("关联", "The other Threads that a Trigger belongs to. They inform a judgement and make none.", "一条触发同时所在的其他线程。它们供判断时参考，自己不做判断。"),
    "Disposition": ("去向", "What became of a Trigger, and why.", "一条触发最后怎么处理了，以及为什么。"),
    "Policy": ("策略", "Who may ask for work where, and which rules may start it unasked.", "规定谁能在哪里派活，以及哪些规则可以不等人开口就开工。"),
    "Policy version": ("策略版本", "A hash of the whole Policy. Any change gives a new one.", "整份策略的哈希值。改动任何一处都会得到新版本。"),
    "Eval": ("评估", "Judging waiting Triggers: first the gate, then perhaps an assessment.", "处理排队中的触发：先过准入，必要时再做研判。"),
    "Gate": ("准入", "The check, with no model, that gives a Trigger a Strength or turns it away.", "不经模型的检查：要么给触发定一个强度，要么把它挡在外面。"),
    "Strength": ("强度", "Explicit if someone who may ask did; inferred if it merely looks like work.", "有资格的人开口要求，算“明确”；只是看起来该做，算“推断”。"),
    "Assessment": ("研判", "A model's opinion on a Trigger. It cannot grant more than the gate did.", "模型对触发的看法。它给出的权限不会超过准入的结果。"),
    "Decision": ("决定", "How an Eval came out, with the reason.", "一次评估得出的结论，附带理由。"),
    "Mandate": ("授权", "The permission behind a Ticket: who asked, for what, under which Policy version.", "工单背后的许可：谁提的、要做什么、依据哪个策略版本。"),
    "Scope": ("范围", "How far a Mandate goes. More takes a new Ticket.", "授权管到哪里为止。要做更多，就得另开工单。"),
    "Ticket": ("工单", "One piece of work under one Mandate. A person's message can reopen it, unless it was stopped.", "凭一份授权去做的一件事。结束后有人再发消息还能重开，被停止的除外。"),
    "Input": ("输入", "Something kept for a Ticket's agent to read: a message, a child's result or a note.", "留给工单的智能体去读的内容：消息、子工单的结果或一条提示。"),
    "Subscription": ("订阅", "A Ticket listening to a Thread.", "某个工单正在收听某个线程。"),
    "Fan-out": ("扇出", "Passing a Trigger to each Ticket that listens.", "把一条触发转给每个正在收听的工单。"),
    "Binding": ("绑定", "A Thread given to one Ticket, so that nobody there needs to mention the agent.", "把线程专门交给一个工单，在里面说话不必再点名智能体。"),
    "Assignment": ("派工", "One turn of an agent on a Ticket.", "智能体为工单干的一轮活。"),
    "Executor": ("执行器", "What runs an agent: a command, an ACP program or the built-in one.", "智能体的运行方式：一条命令、一个 ACP 程序，或内置实现。"),
    "Agent session": ("智能体会话", "The agent's own memory of a Ticket, kept from turn to turn.", "智能体对这个工单的记忆，一轮接一轮地保留。"),
    "Execution environment": ("执行环境", "The variables that an agent is given. It sees no others.", "交给智能体的那些环境变量。其余的它看不到。"),
    "Report": ("报告", "The agent's word on how the work stands.", "智能体对工作进展的交代。"),
    "Attention": ("待人工决定", "A question from an agent that a person has yet to answer.", "智能体提出、还没有人回答的问题。"),
    "Channel": ("渠道", "The way back to a Thread. Each receipt, reply or notice sent there is a write.", "往线程回话的通路。经它发出的回执、答复和通知都叫写入。"),
    "Allow-list": ("允许名单", "An allowFrom in the config: the ids of those who may start work and give commands.", "配置里的 allowFrom：可以派活、下命令的人的 ID。"),
    "Job": ("定时任务", "A request that is made again on a calendar, as the person who set it up.", "按日程反复提出的请求，以设置它的人的名义运行。"),
    "Note": ("备忘", "Something that people asked to be remembered, which later Tickets there are given.", "大家让智能体记住的事，之后在那里的工单都会收到。"),
    "Transcript": ("过程记录", "What an agent said and did during one turn.", "智能体在一轮里说过的话、做过的事。"),
}  # fmt: skip

VALUES = {
    "Disposition": get_args(DispositionKind),
    "Decision": get_args(Decision.model_fields["kind"].annotation),
    "Strength": get_args(Strength),
    "Assignment": ("pending", "running", "ended"),
    "Report": get_args(ReportKind),
}


def anchor(term: str) -> str:
    assert term in TERMS, f"{term} is not in the glossary"
    return "term-" + term.lower().replace(" ", "-")
