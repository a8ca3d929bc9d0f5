# The containers' config. docs/how-to/deployment.md explains it.
temporal:
  address: ${TEMPORAL_ADDRESS}
  namespace: ${TEMPORAL_NAMESPACE}
  # apiKey: ${TEMPORAL_API_KEY}
  drainSeconds: 300 # the compose file waits a minute longer
store:
  url: ${STORE_URL}
http:
  host: ${HTTP_HOST}
  token: ${HTTP_TOKEN}
agents:
  main: {executor: command, command: [sh]} # put your own here: docs/reference/agents.md
