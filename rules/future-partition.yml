id: future-partition
severity: warning
summary: A read of a day that nothing has written yet
explanation: |
  On every run day, the filter takes only partitions that later runs write, so the query sees no rows and the
  task stays green. Usually the run day stands where the data day should, or a source's `lag` was forgotten.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
  daily/sales.sql: |
    INSERT OVERWRITE TABLE dws.sales
    SELECT id FROM dwd.orders WHERE dt = '${run_date}';
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
  daily/sales.sql: |
    INSERT OVERWRITE TABLE dws.sales
    SELECT id FROM dwd.orders WHERE dt = '${ds}';
