"""The `schedule` kind. Temporal keeps its time and workers fire its jobs, so a gateway has nothing to read."""

from gateway.connector import Connector
from schemas.settings.schedule import ScheduleSettings


class ScheduleConnector(Connector[ScheduleSettings]):
    settings_type = ScheduleSettings
