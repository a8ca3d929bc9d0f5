"""What a Feishu Address holds beside its chat and message."""

PLACE = "place"  # DIRECT, TOPIC, or the TOP_LEVEL of a group
ROOT = "root"  # the message with which the conversation began

DIRECT = "dm"
TOPIC = "topic"
