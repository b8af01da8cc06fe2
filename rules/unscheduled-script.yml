id: unscheduled-script
severity: warning
summary: A SQL file that is in no DAG
explanation: |
  A script outside the scheduled folders never runs, and its author may not know. Move it, add its folder to
  `schedule`, or list it under `exclude`. Files of plain CREATE TABLE statements are schemas, and are fine
  anywhere.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  dayly/refunds.sql: |
    INSERT OVERWRITE TABLE dwd.refunds
    SELECT id FROM ods.refunds;
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  daily/refunds.sql: |
    INSERT OVERWRITE TABLE dwd.refunds
    SELECT id FROM ods.refunds;
