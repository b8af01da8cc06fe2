id: fixed-date
severity: warning
summary: A partition that a literal day picks
explanation: |
  A day typed in for testing makes every run read or write that same day. Sentinels such as 9999-12-31 are fine,
  and so is a fixed start such as `dt >= '2024-01-01'`.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders WHERE dt = '2026-03-01';
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders WHERE dt = '${ds}';
