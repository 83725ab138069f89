# For `promtool test rules`.
rule_files: [../../docs/on-call/alerts.yaml]
tests:
  - name: a long wait fires whatever its reason, holds while ykui is blind or down, and ends when the pod starts
    interval: 1m
    input_series:
      - {series: 'up{job="ykui", instance="a"}', values: 1x17 0x3 1x3}
      - {series: 'ykui_up{job="ykui", instance="a"}', values: 1x13 0x3 stale _x3 1x3}
      - {series: 'ykui_longest_wait_seconds{job="ykui", instance="a", queue="root.ml", reason="no_node"}', values: 0+60x11 stale}
      - {series: 'ykui_longest_wait_seconds{job="ykui", instance="a", queue="root.ml", reason="queue_max"}', values: _x12 720 780 stale}
    alert_rule_test:
      - {eval_time: 11m, alertname: YuniKornPodWaitsTooLong}
      - eval_time: 12m
        alertname: YuniKornPodWaitsTooLong
        exp_alerts:
          - exp_labels: &ml {job: ykui, instance: a, queue: root.ml, severity: warning}
            exp_annotations:
              summary: A pod in root.ml has waited for over 10 minutes.
              description: The longest wait is 12m 0s, for the reason queue_max. `ykui attach URL --once` lists the pods, and `ykui why URL POD` explains one.
      - eval_time: 21m
        alertname: YuniKornPodWaitsTooLong
        exp_alerts:
          - exp_labels: *ml
            exp_annotations:
              summary: A pod in root.ml has waited for over 10 minutes.
              description: "`ykui attach URL --once` lists the pods, and `ykui why URL POD` explains one."
      - {eval_time: 22m, alertname: YuniKornPodWaitsTooLong}
      - {eval_time: 16m, alertname: YkuiCannotSeeYuniKorn}
      - eval_time: 17m
        alertname: YkuiCannotSeeYuniKorn
        exp_alerts:
          - exp_labels: {job: ykui, instance: a, severity: critical}
            exp_annotations: {summary: ykui at a gets no usable answer from YuniKorn. Its log says why.}
      - {eval_time: 20m, alertname: YkuiDown}
      - eval_time: 21m
        alertname: YkuiDown
        exp_alerts:
          - exp_labels: {job: ykui, instance: a, severity: critical}
            exp_annotations: &down {summary: "Prometheus cannot scrape ykui, so long waits go unnoticed."}

  - name: a queue is below its guarantee only if it is so in every resource, and no limit of its own is in the way
    interval: 1m
    input_series:
      - {series: 'ykui_longest_wait_seconds{queue="below", reason="cluster_full"}', values: 400x2}
      - {series: 'ykui_queue_usage{queue="below", resource="vcore"}', values: 0x2}
      - {series: 'ykui_queue_guarantee{queue="below", resource="vcore"}', values: 8x2}
      - {series: 'ykui_longest_wait_seconds{queue="has-its-gpus", reason="no_node"}', values: 400x2}
      - {series: 'ykui_queue_usage{queue="has-its-gpus", resource="vcore"}', values: 1x2}
      - {series: 'ykui_queue_guarantee{queue="has-its-gpus", resource="vcore"}', values: 8x2}
      - {series: 'ykui_queue_usage{queue="has-its-gpus", resource="gpu"}', values: 4x2}
      - {series: 'ykui_queue_guarantee{queue="has-its-gpus", resource="gpu"}', values: 4x2}
      - {series: 'ykui_longest_wait_seconds{queue="limited", reason="user_limit"}', values: 400x2}
      - {series: 'ykui_queue_usage{queue="limited", resource="vcore"}', values: 1x2}
      - {series: 'ykui_queue_guarantee{queue="limited", resource="vcore"}', values: 8x2}
    alert_rule_test:
      - eval_time: 1m
        alertname: YuniKornQueueBelowGuarantee
        exp_alerts:
          - exp_labels: {queue: below, severity: warning}
            exp_annotations: {summary: "below is below its guarantee, and a pod there has waited for room for over 5 minutes."}

  - name: a target that was never set up does not look healthy
    alert_rule_test:
      - eval_time: 3m
        alertname: YkuiDown
        exp_alerts:
          - exp_labels: {job: ykui, severity: critical}
            exp_annotations: *down
