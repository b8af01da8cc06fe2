id: deadline-at-risk
severity: warning
summary: A deadline that an ordinary night would miss
explanation: |
  With every source at its usual time and every task at its usual duration, the task still ends after its
  deadline on an ordinary, a weekly or a monthly day. The finding shows the critical path.
bad:
  daily/orders.sql: |
    -- sqldag: {deadline: "02:00"}
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  history/runs.csv: |
    task,date,start,end,state
    daily.orders,2026-03-03,2026-03-03T00:00:00Z,2026-03-03T03:00:00Z,success
good:
  daily/orders.sql: |
    -- sqldag: {deadline: "04:00"}
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  history/runs.csv: |
    task,date,start,end,state
    daily.orders,2026-03-03,2026-03-03T00:00:00Z,2026-03-03T03:00:00Z,success
