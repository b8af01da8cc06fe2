id: no-output
severity: warning
summary: A task that writes nothing
explanation: |
  A scheduled query whose rows go nowhere costs time and delivers nothing; often its INSERT was removed for
  testing. An exported directory counts as an output, and so does maintenance such as dropping old partitions.
bad:
  daily/orders.sql: |
    SELECT id FROM ods.orders;
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders;
