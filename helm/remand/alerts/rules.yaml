# Prometheus alert rules. Only RemandProcessDown depends on the scrape job being called `remand`.
groups:
  - name: remand-pipeline
    rules:
      - alert: RemandProcessDown
        expr: up{job="remand"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."
      - alert: RemandTierMissing
        expr: >-
          absent(remand_stream_partitions{worker="laya"} > 0)
          or absent(remand_stream_partitions{worker="referee"} > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Laya or the referee has no worker with partitions. Events wait in Kafka.
      - alert: RemandFallingBehind
        expr: >-
          sum by (worker) (remand_stream_lag_records) > 1000
          and sum by (worker) (deriv(remand_stream_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The lag of {{ $labels.worker }} keeps growing. Add workers."
      - alert: RemandRecordsWaiting
        expr: max by (worker) (remand_stream_oldest_waiting_seconds) > 1200
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.worker }} has a record that has waited over 20 minutes."
      - alert: RemandDeadLetters
        # The second half sees a cause's first dead letter, which `increase` misses.
        expr: >-
          sum by (worker, cause) (
            increase(remand_dead_letters_total[15m]) > 0
            or (remand_dead_letters_total > 0 unless remand_dead_letters_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.worker }} set records aside as {{ $labels.cause }}. See the console's dead letters."
      - alert: RemandRecordsDeletedUnread
        # The second half sees a loss that is found before a new worker's first scrape.
        expr: >-
          sum by (worker) (
            increase(remand_stream_deleted_unread_total[1h]) > 0
            or (
              remand_stream_deleted_unread_total > 0
              unless remand_stream_deleted_unread_total offset 1h
            )
          )
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted records before {{ $labels.worker }} read them. Run `remand reconcile`."
      - alert: RemandTopicReplaced
        expr: sum by (worker) (increase(remand_stream_topics_replaced_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A topic of {{ $labels.worker }} was cut short or made anew. Run `remand reconcile`."
      - alert: RemandPolicyNotLoading
        expr: min(remand_policy_reload_ok) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A changed config or rule file does not load, so the old policy is still in force.
      - alert: RemandRuleCrashing
        expr: sum by (rule) (increase(remand_rule_errors_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Rule {{ $labels.rule }} crashes on some events. Try it with `remand rules test`."
      - alert: RemandAuditSinkDown
        expr: min by (sink) (remand_audit_sink_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Writes to the {{ $labels.sink }} audit sink fail. Records wait in Kafka."
      - alert: RemandEdgeSpoolFilling
        expr: remand_edge_spool_bytes / remand_edge_spool_limit_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is over 80% full. When full, it refuses reviews."

  - name: remand-judges
    rules:
      - alert: RemandJudgeDown
        expr: max by (judge) (remand_judge_breaker_open) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Judge {{ $labels.judge }} is down. Held cases turn INCONCLUSIVE after hold_s."
      - alert: RemandJudgeFailing
        expr: >-
          sum by (judge) (rate(remand_judge_calls_total{result=~"judge_.*", result!="judge_unsure"}[10m]))
          / sum by (judge) (rate(remand_judge_calls_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a fifth of the calls to judge {{ $labels.judge }} give no ruling."
      - alert: RemandJudgeRejecting
        expr: >-
          sum by (judge) (rate(remand_judge_calls_total{result="judge_rejected"}[5m]))
          / sum by (judge) (rate(remand_judge_calls_total[5m])) > 0.9
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Judge {{ $labels.judge }} rejects our calls. Check its account's credit and its key."
      - alert: RemandOverBudget
        expr: sum(rate(remand_judge_budget_refusals_total{cause="spent"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The judge budget keeps refusing calls, so local checks decide those cases.
      - alert: RemandBudgetUnreachable
        expr: sum(rate(remand_judge_budget_refusals_total{cause="redis_down"}[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Redis can't be reached, so no judge under a budget is called.

  - name: remand-quality
    rules:
      - alert: RemandQualityDrop
        expr: >-
          max by (agent) (remand_monitor_defect_rate{span="window"})
          - max by (agent) (remand_monitor_defect_rate{span="usual"}) > 0.15
          and sum by (agent) (increase(remand_verdicts_total[5m])) > 50
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The defect rate of {{ $labels.agent }} is over 15 points above its usual one."
      - alert: RemandManyInconclusive
        expr: >-
          sum(rate(remand_verdicts_total{verdict="INCONCLUSIVE", reason!="uncertain"}[10m]))
          / sum(rate(remand_verdicts_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of verdicts are INCONCLUSIVE for another reason than doubt.
      - alert: RemandNobodyAnswers
        expr: >-
          sum by (agent) (increase(remand_corrections_unanswered_total[1h])) > 2
          unless sum by (agent) (increase(remand_corrections_total{status=~"corrected|unverified"}[1h])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nobody answers the correction requests of {{ $labels.agent }}, so each ends in the fallback."
      - alert: RemandLearnerStalled
        expr: max(remand_learner_overdue_seconds) > 4 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The learner has been overdue for four hours. Its log says why.
      - alert: RemandReviewerNeedsTuning
        expr: max by (agent, kind) (remand_advice{kind=~"low_recall|false_alarms"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "People's labels show {{ $labels.kind }} for {{ $labels.agent }}. The console has advice."
