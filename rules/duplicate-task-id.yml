id: duplicate-task-id
severity: error
summary: Two files that give one task id
explanation: |
  A task's id is its path without the extension, with `.` for `/`. Of two files with one id, only one could run.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  daily/orders.hql: |
    INSERT OVERWRITE TABLE dwd.refunds
    SELECT id FROM ods.refunds;
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
  daily/refunds.hql: |
    INSERT OVERWRITE TABLE dwd.refunds
    SELECT id FROM ods.refunds;
