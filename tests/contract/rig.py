from threadwork.contract.rig import Rig as Rig
