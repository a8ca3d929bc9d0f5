# The settings of the Temporal dev server that `threadwork dev` starts.
# A temporal-dev.yaml of your own, beside your config, replaces these key by key.

# How long a closed workflow's history stays in the UI. Temporal's own default is one day.
retentionDays: 30

# What the server writes to temporal.log in the state directory.
logLevel: warn

sqlitePragmas:
  journal_mode: WAL
  # Survives any process's crash. A power cut can lose the last commits; FULL closes that gap and is slower.
  synchronous: NORMAL

dynamicConfig:
  # The default rate makes every hop between workflows wait for the next poll.
  history.transferProcessorMaxPollRPS: 1000
  # Hands an activity straight to the worker that scheduled it.
  system.enableActivityEagerExecution: true
  # Without these two, a timer and a continue-as-new each take at least a second.
  history.timerProcessorMaxTimeShift: 50ms
  history.workflowIdReuseMinimalInterval: 0s
  # Otherwise the server reports to its makers, and the UI shows their upgrade notices.
  frontend.enableServerVersionCheck: false
