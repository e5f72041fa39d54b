global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yaml]
scrape_configs:
  - job_name: remand
    # By DNS, so that every replica of `docker compose up --scale laya=3` is found.
    dns_sd_configs:
      - names: [laya, referee, corrector, cache, monitor, audit, learner, server]
        type: A
        port: 9464
