global: {scrape_interval: 10s, evaluation_interval: 10s}
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: stormbridge
    authorization: {credentials_file: /run/stormbridge/token}
    static_configs: [{targets: ["stormbridge:6680"]}]
