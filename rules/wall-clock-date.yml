id: wall-clock-date
severity: warning
summary: A partition that the wall clock picks
explanation: |
  `current_date` is the day on which the script happens to run. A run that starts after midnight, a rerun and a
  backfill all read or write the wrong day.
bad:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders WHERE dt = date_sub(current_date, 1);
good:
  daily/orders.sql: |
    INSERT OVERWRITE TABLE dwd.orders
    SELECT id FROM ods.orders WHERE dt = '${ds}';
