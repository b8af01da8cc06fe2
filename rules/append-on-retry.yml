id: append-on-retry
severity: warning
summary: An INSERT INTO that a retry would repeat
explanation: |
  If a task fails after its INSERT INTO, or its success goes unheard, the retry adds the same rows again. A
  DELETE, TRUNCATE or re-creation earlier in the script makes it safe.
bad:
  daily/orders.sql: |
    -- sqldag: {retries: 2}
    INSERT INTO TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
good:
  daily/orders.sql: |
    -- sqldag: {retries: 2}
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT id FROM ods.orders;
