# Prometheus alert rules for `ykui attach --metrics` and `ykui record --metrics`. They expect a job called ykui.
groups:
  - name: ykui
    rules:
      # While ykui cannot see the cluster, the waits are missing. The part after `or` then keeps a firing alert from
      # being reported as resolved.
      - alert: YuniKornPodWaitsTooLong
        expr: |
          max without (reason) (ykui_longest_wait_seconds) > 600
          or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="YuniKornPodWaitsTooLong", alertstate="firing"})
            and on (job, instance) (ykui_up == 0 or up == 0)
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A pod in {{ $labels.queue }} has waited for over 10 minutes.
          description: >-
            {{ range printf "topk(1, ykui_longest_wait_seconds{instance=%q, queue=%q})" $labels.instance $labels.queue | query -}}
            The longest wait is {{ humanizeDuration .Value }}, for the reason {{ .Labels.reason }}.
            {{ end -}}
            `ykui attach URL --once` lists the pods, and `ykui why URL POD` explains one.

      - alert: YuniKornQueueBelowGuarantee
        expr: |
          (
            max without (reason) (ykui_longest_wait_seconds{reason=~"cluster_full|no_node|in_line"}) > 300
            and max without (resource) (ykui_queue_usage / (ykui_queue_guarantee > 0)) < 1
          ) or (
            max without (alertname, alertstate, severity) (ALERTS{alertname="YuniKornQueueBelowGuarantee", alertstate="firing"})
            and on (job, instance) (ykui_up == 0 or up == 0)
          )
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.queue }} is below its guarantee, and a pod there has waited for room for over 5 minutes."

      - alert: YkuiCannotSeeYuniKorn
        expr: ykui_up == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: ykui at {{ $labels.instance }} gets no usable answer from YuniKorn. Its log says why.

      - alert: YkuiDown
        expr: up{job="ykui"} == 0 or absent(up{job="ykui"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape ykui, so long waits go unnoticed.
