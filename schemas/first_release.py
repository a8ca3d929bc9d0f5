"""The fields that each model had in 0.1.0. What that release hashed or measured had these and no others."""

_FIELDS = {
    "Actor": "id name kind roles",
    "Address": "thread channel message persona extra",
    "Admission": (
        "duplicate offline standing bindings stale_hours over_limit related undecided cards story "
        "original_used"
    ),
    "AdmissionTable": "listed_unaddressed unlisted_addressed unlisted_unaddressed",
    "Admissions": "items terms",
    "Admit": "type thread arrivals known_terms urgent",
    "Admitted": "seq trigger admission offered handed_back_by attempts acknowledged",
    "AgentPolicy": "id allow_from allow_agents",
    "AgentRequest": "assignment",
    "AgentTerms": "id executor persona rerun",
    "Arrival": "seq trigger claim offered handed_back_by attempts acknowledged any_age",
    "Arrivals": "type triggers",
    "Assess": "type thread policy_version seconds batch tickets decisions",
    "Assessed": "assessment error",
    "Assessment": "decision reason scope label agent matched_rules answer ticket",
    "AssignmentResult": "ending report session_id host elsewhere",
    "Attachment": "name size ref",
    "Attention": "question choices needs_authority action",
    "Bind": "type binding ticket update",
    "Binding": (
        "id account_id channel_id thread_id address ticket_id target_kind target_session_key agent_id "
        "label webhook_id bound_by bound_at expires_at idle_hours"
    ),
    "BindingNews": "type binding bound replaced",
    "BindingPlace": "address channel_id thread_id webhook_id",
    "BindingTerms": "enabled ttl_hours idle_hours spawn_subagent_sessions",
    "CallEnded": "type event",
    "CallSpawned": "type event",
    "CallSpawning": "type event",
    "CheckMandate": "type mandate agent",
    "CheckRevivable": "type ticket_id",
    "Child": "id trigger_id thread done",
    "ChildNews": "type child_id note report started",
    "CleanTicket": "ticket_id host patience_seconds type",
    "Cleanup": "kept elsewhere",
    "Command": "name target duration binding_id agent label thread mode run_timeout_seconds problem",
    "Decision": "id kind thread trigger_id policy_version reason at ticket_id matched_rules would_accept",
    "Deliver": "type write",
    "DeliveryTarget": "thread channel message persona extra",
    "DeliveryTargetEvent": "ticket_id kind requester binding",
    "Disposition": "id trigger_id thread kind reason at standing ticket_id decision_id",
    "EndedEvent": "id subagent reason",
    "Failed": "error unclaimed",
    "File": "name blob",
    "Firing": "job at",
    "Follow": "assignment type thread pinned",
    "Forward": "type thread signal",
    "HandBack": "type trigger ticket_id",
    "HandBackInput": "assignment type trigger_id",
    "Input": "id kind trigger note report authority wakes unread followed",
    "InputAnswer": "type trigger_id verdict ticket",
    "Job": "id effect",
    "LoadThread": "type thread",
    "LoadTicket": "type ticket_id",
    "Mandate": (
        "policy_version scope strength matched_rules sender source via trigger_id addressed places granted_at"
    ),
    "MandateCheck": "policy_version holds",
    "Offer": "type input thread policy_version listed revive revive_within_hours",
    "OnHost": "ticket_id host patience_seconds",
    "Order": "type name trigger policy_version bindings agent overtook",
    "Outbox": "lanes jobs",
    "Parent": "ticket_id agent depth mandate",
    "Persona": "label avatar_url",
    "Phrase": "key params",
    "Policy": "accept_mode rules agents sources",
    "PolicyNews": "type id note",
    "Post": "assignment type id text body file address",
    "PrepareBinding": "type subagent at terms",
    "Proposal": "binding order",
    "Quote": "relation author text",
    "Recall": "type trigger_id by",
    "RecordThread": "type thread memory unclaimed decisions dispositions",
    "RecordTicket": "type ticket closed dropped_writes dispositions",
    "Relay": "type item",
    "Relayed": "type trigger_id thread kept",
    "Report": "kind text body attention unread",
    "Resend": "write_id heartbeat_seconds",
    "Route": "place agent admission guests",
    "Routing": "item relay_for offers tickets threads relayed_at fresh evaluated reached kept",
    "Rule": "id when scope agent enabled",
    "RunAssignment": (
        "ticket_id host patience_seconds type number agent_id label mandate inputs first request address "
        "binding session_id attention subscriptions timeout_seconds heartbeat_seconds"
    ),
    "RunningEval": "policy_version batch assessment",
    "SettleAssignment": "ticket_id host patience_seconds type number",
    "SignalThread": "type thread signal",
    "SignalTicket": "type ticket_id signal",
    "Snapshot": "ticket",
    "SourcePolicy": "allow_from allow_bots admission guests routes",
    "SpawnChild": "assignment type trigger",
    "SpawnedEvent": "subagent binding",
    "SpawningEvent": "subagent thread bindings",
    "SpawningResult": "status error place",
    "Standing": "policy_version listed strength reason agent routed agents guests",
    "StartTicket": "type ticket",
    "Stop": "type by trigger decision_id quiet",
    "Subagent": "ticket_id session_key target_kind agent_id label mode requester parent_ticket_id",
    "Subscribe": "type ticket kind",
    "Subscription": "ticket kind addressed_only_after",
    "Terms": "digest policy_version accept_mode rules assess_seconds agents ticket retire_after_hours",
    "ThreadMemory": "revision subscriptions binding decisions shelved active_at",
    "ThreadRun": (
        "key loaded memory terms seq recent used deferred stops inbox routing waiting eval stopped "
        "withdrawn closing outbox saved_outline unclaimed decisions dispositions"
    ),
    "Ticket": (
        "id revision label agent terms mandate mandate_standing checked_policy decisions request mode "
        "thread_wanted binding_terms run_timeout_seconds phase created_at changed_at rested stopped_by "
        "interrupted_at cleaned inputs running retryable seen assignments last_run cut_offs misfires "
        "handed_over_at bot_turns host host_gone session_id attention last_report trouble subscriptions "
        "awaited binding children parent_told writes endings"
    ),
    "TicketCard": "id revision label agent session_key sender phase mode number place bound_thread revoked",
    "TicketNews": "type ticket lost",
    "TicketRun": (
        "id ticket lost begun deferred focusing proposals answers told after_kill linger_until cancelled "
        "outbox saved_revision saved_closed dropped_writes dispositions"
    ),
    "TicketTerms": (
        "cleanup_after_hours idle_end_hours max_children max_spawn_depth heartbeat_seconds "
        "host_patience_seconds history_events hooks"
    ),
    "Trigger": (
        "id kind threads places actor text at via reply_to message_id link addressed aimed_elsewhere "
        "direct public command refers_to replies_to_ticket only_a_reply context attachments closes "
        "routine held_until skipped parent trace clipped has_files"
    ),
    "Unbind": "type binding_id cause",
    "Unfollow": "assignment type thread",
    "Unsubscribe": "type ticket_id",
    "Unsubscribed": "type thread",
    "Usage": "input_tokens output_tokens cost_usd",
    "Withdraw": "type trigger_id",
    "Write": (
        "id kind address phrase lines text body file choices answers outcome ticket_id persona binding "
        "fallback held_until trace"
    ),
}

FIRST_FIELDS = {model: frozenset(names.split()) for model, names in _FIELDS.items()}
