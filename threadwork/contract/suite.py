"""The whole contract. Subclass it under a name that starts with Test, with the fixtures `kind` and `service`."""

from threadwork.contract.channels import ChannelContract
from threadwork.contract.sources import SourceContract


class Contract(SourceContract, ChannelContract):
    pass
