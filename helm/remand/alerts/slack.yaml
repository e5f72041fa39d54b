# An Alertmanager config that sends Remand's alerts to Slack. To add it to a config of your own, copy
# the entry under `routes`, the receiver `remand-slack` and the inhibit rule.
route:
  receiver: nobody
  routes:
    - receiver: remand-slack
      matchers: ['alertname =~ "Remand.*"']
      group_by: [alertname]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 12h
      routes:
        - matchers: ['severity = "critical"']
          repeat_interval: 1h
        - matchers: ['severity = "info"']
          repeat_interval: 4d

receivers:
  - name: nobody
  - name: remand-slack
    slack_configs:
      # The file holds the address of a Slack incoming webhook, which is a secret.
      - api_url_file: /etc/alertmanager/slack-webhook
        send_resolved: true
        color: >-
          {{ if eq .Status "resolved" }}good{{ else if eq .CommonLabels.severity "critical" }}danger{{ else }}warning{{ end }}
        title: &title '{{ .CommonLabels.alertname }}: {{ if eq .Status "resolved" }}resolved{{ else }}firing{{ end }}'
        fallback: *title
        # Agents name themselves, so a summary is escaped: `<!channel>` must not call everyone.
        text: >-
          {{ range .Alerts }}{{ if eq .Status "resolved" }}Resolved: {{ end
          }}{{ .Annotations.summary | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;"
          }}{{ "\n" }}{{ end }}
        mrkdwn_in: [pretext]

inhibit_rules:
  - source_matchers: ['alertname = "RemandJudgeDown"']
    target_matchers: ['alertname =~ "RemandJudgeFailing|RemandManyInconclusive"']
