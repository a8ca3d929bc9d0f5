# A config that uses every section.
temporal: {address: "127.0.0.1:7233", namespace: default}
http:
  port: ${PORT}
policy:
  acceptMode: off
  assessor: {model: "openai-chat:small", baseUrl: "http://127.0.0.1:11434/v1"}
  rules:
    - id: red-main
      when: CI fails on the default branch
      scope: Find the cause and open a fix
agents:
  main:
    executor: acp
    command: [opencode, acp]
    label: Zoë
    sandbox: off
    repo: https://git.example.com/acme/web
    prepare: |
      npm ci
      npm run build
    homeFiles: [~/.gitconfig]
    env:
      RETRIES: 3
      STAGING_TOKEN: {value: "${STAGING_TOKEN}", description: Deploys to staging.}
  quick:
    executor: builtin
    model: anthropic:large
    apiKey: ${MODEL_KEY}
    timeoutSeconds: 1800
session:
  threadBindings: {enabled: true, ttlHours: 1.5}
limits:
  maxRunning: 20
cleanup: {afterHours: 48}
catchUp: {maxAgeHours: 12}
channels:
  discord:
    token: ${DISCORD_TOKEN}
    allowFrom: [80351110224678912, "role:41771983423143936"]
    routes:
      - channel: 41771983423143937
        agent: quick
    threadBindings:
      spawnSubagentSessions: true
    accounts:
      work: {token: "${WORK_TOKEN}", enabled: false}
  github:
    token: ${GITHUB_TOKEN}
    allowFrom: [octocat, "permission:write"]
    repos: [acme/web, {name: acme/api, listen: all}]
  feishu:
    appId: cli_a1b2
    appSecret: ${FEISHU_SECRET}
    allowFrom: [ou_c3d4]
    language: zh
