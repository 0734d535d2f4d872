# Alerts for servers that Prometheus scrapes under the job name "keygrove".
groups:
  - name: keygrove
    rules:
      - alert: KeygroveDown
        expr: up{job="keygrove"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
      - alert: KeygroveNotReady
        expr: keygrove_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its log says why, under not_ready."
      - alert: KeygroveStalled
        expr: timestamp(keygrove_metrics_time_seconds) - keygrove_metrics_time_seconds > 120
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} no longer updates its gauges, or its clock is wrong."
      - alert: KeygroveReloadFailed
        expr: keygrove_reload_failed == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot load its changed {{ $labels.part }}."
      # Not increase(): the series begins at 1, and the device stays out of use until a restart.
      - alert: KeygroveDeviceRetired
        expr: keygrove_device_faults_total > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has taken {{ $labels.device }} out of use."
      - alert: KeygroveCertificateExpires
        expr: keygrove_certificate_expiry_seconds - time() < 30 * 86400
        labels: { severity: warning }
        annotations:
          summary: "The certificate of {{ $labels.instance }} has under 30 days left. Run keygroved renew."
      - alert: KeygroveHeldKeyRunsLow
        expr: keygrove_held_key_remaining <= keygrove_held_key_capacity / 8
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.key }} on {{ $labels.instance }} has {{ $value }} signatures left. Rotate it."
      - alert: KeygroveHeldKeyRunsOut
        expr: keygrove_held_key_remaining < 30 * (max_over_time(keygrove_held_key_remaining[1d]) - keygrove_held_key_remaining)
        labels: { severity: warning }
        annotations:
          summary: "At today's rate, {{ $labels.key }} on {{ $labels.instance }} runs out within 30 days."
      - alert: KeygroveHeldKeyRefuses
        expr: keygrove_held_key_signs == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.key }} on {{ $labels.instance }} does not sign. keygrove keys says why."
      - alert: KeygroveCallerExpires
        expr: keygrove_callers_expiring > 0
        labels: { severity: warning }
        annotations:
          summary: "The certificates of {{ $value }} callers of {{ $labels.instance }} end soon. keygroved callers names them."
      - alert: KeygroveRefusesCalls
        expr: increase(keygrove_call_failures_total{kind!="internal"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has refused calls for their {{ $labels.kind }}. Its log says whose, under call_refused."
      - alert: KeygroveInternalErrors
        expr: increase(keygrove_call_failures_total{kind="internal"}[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "Calls have failed within {{ $labels.instance }}. Its log says why, under call_failed."
      - alert: KeygroveQuotaRunsLow
        expr: keygrove_quota_used_ratio >= 0.8
        labels: { severity: warning }
        annotations:
          summary: "A caller of {{ $labels.instance }} is near its daily quota. keygrove quotas names it."
      - alert: KeygroveFleetRunsLow
        expr: keygrove_fleet_used_ratio >= 0.9 or keygrove_station_used_ratio >= 0.9
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.fleet }} on {{ $labels.instance }}, or one of its stations, is near its max_devices."
