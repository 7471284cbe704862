global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ribstream
    # authorization: {credentials_file: /etc/prometheus/ribstream-token}
    static_configs:
      - targets: ["localhost:8179"]
